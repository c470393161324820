#!/usr/bin/env bash
# Debian 13 has no Oclgrind, so there Debian 12's is unpacked into the virtual environment.
set -euo pipefail
cd "$(dirname "$0")/.."
grep -qx VERSION_CODENAME=trixie /etc/os-release || exec scripts/install_packages.sh oclgrind

target=${VENV:-.venv}/oclgrind
[[ ! -d $target ]] || exit 0
scripts/install_packages.sh libedit2 libffi8 libreadline8t64 libxml2 libz3-4
echo "Unpacking Debian 12's Oclgrind into $target"
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
scripts/apt_root.sh "$work/apt" bookworm "$(dpkg --print-architecture)"
(
  cd "$work"
  APT_CONFIG=$work/apt/apt.conf apt-get -qq download oclgrind liboclgrind-21.10 libllvm14
  for package in *.deb; do dpkg-deb --extract "$package" files; done
)
mv "$work/files" "$target"

#!/usr/bin/env bash
# Debian 13 has no Oclgrind, so there Debian 12's is unpacked into the virtual environment.
set -euo pipefail
cd "$(dirname "$0")/.."
grep -qx VERSION_CODENAME=trixie /etc/os-release || exec scripts/install_packages.sh oclgrind

target=${VENV:-.venv}/oclgrind
[[ ! -d $target ]] || exit 0
scripts/install_packages.sh debian-archive-keyring libedit2 libffi8 libreadline8t64 libxml2 libz3-4
echo "Unpacking Debian 12's Oclgrind into $target"
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
mkdir -p "$work/lists/partial"
# shellcheck disable=SC2016
apt-get indextargets --no-release-info --format '$(REPO_URI)' 'Release: trixie' 'Component: main' |
  sed -n '1s|.*|deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] & bookworm main|p' \
    >"$work/sources.list"
apart=(-qq -o Dir::Etc::SourceList="$work/sources.list" -o Dir::Etc::SourceParts=-
  -o Dir::State::Lists="$work/lists" -o Dir::Cache="$work" -o APT::Sandbox::User="$(id -un)")
(
  cd "$work"
  apt-get "${apart[@]}" update
  apt-get "${apart[@]}" download oclgrind liboclgrind-21.10 libllvm14
  for package in *.deb; do dpkg-deb --extract "$package" files; done
)
mv "$work/files" "$target"

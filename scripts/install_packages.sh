#!/usr/bin/env bash
# Installs those of the named Debian packages that are missing, or prints the line that would.
set -euo pipefail
if ! command -v dpkg-query >/dev/null; then
  echo "This is not Debian or Ubuntu. Install your system's equivalents of: $*" >&2
  exit 0
fi

missing=()
for package in "$@"; do
  [[ $(dpkg-query -W -f '${db:Status-Status}\n' "$package" 2>/dev/null) =~ (^|$'\n')installed ]] ||
    missing+=("$package")
done
((${#missing[@]})) || exit 0

as_root=()
if ((EUID != 0)); then
  as_root=(sudo -n)
  if ! sudo -n true 2>/dev/null; then
    echo "Some packages are missing. Run this, then run make again:" >&2
    echo "  sudo apt-get update && sudo apt-get install --no-install-recommends ${missing[*]}" >&2
    exit 1
  fi
fi
echo "Installing ${missing[*]}"
"${as_root[@]}" apt-get update -qq
"${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
  apt-get install -y -qq --no-install-recommends "${missing[@]}" >/dev/null

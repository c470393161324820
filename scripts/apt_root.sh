#!/usr/bin/env bash
# apt_root.sh FOLDER SUITE ARCHITECTURE
# Sets up apt for another Debian release or processor, apart from the system's and on its mirror.
# Use it with APT_CONFIG=FOLDER/apt.conf.
set -euo pipefail
"$(dirname "$0")/install_packages.sh" debian-archive-keyring
mkdir -p "$1"/{lists/partial,archives/partial,empty}
folder=$(realpath "$1")
# shellcheck disable=SC2016
mirror=$(apt-get indextargets --no-release-info --format '$(REPO_URI)' 'Component: main' \
  "Release: $(. /etc/os-release && echo "$VERSION_CODENAME")" | sed -n 1p)
echo "deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $mirror $2 main" >"$folder/sources.list"
touch "$folder/status"
# The system's proxy settings are kept, but not its hooks.
{
  apt-config dump Acquire | grep -iE 'proxy|cainfo' || true
  cat <<END
APT::Architecture "$3";
APT::Architectures { "$3"; };
APT::Sandbox::User "$(id -un)";
Acquire::Languages "none";
Debug::NoLocking "true";
Dir::Cache "$folder";
Dir::Etc::Main "$folder/empty/apt.conf";
Dir::Etc::Parts "$folder/empty";
Dir::Etc::PreferencesParts "$folder/empty";
Dir::Etc::SourceList "$folder/sources.list";
Dir::Etc::SourceParts "$folder/empty";
Dir::State "$folder";
Dir::State::status "$folder/status";
END
} >"$folder/apt.conf"
APT_CONFIG=$folder/apt.conf apt-get -qq update

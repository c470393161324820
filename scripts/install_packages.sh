#!/usr/bin/env bash
# Installs those of the named Debian packages that are missing, or prints the line that would.
# With --keep-drivers first, it installs nothing if apt would add or change a GPU driver.
set -euo pipefail
keep_drivers=
[[ $1 != --keep-drivers ]] || { keep_drivers=yes && shift; }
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
by_hand="sudo apt-get update && sudo apt-get install --no-install-recommends ${missing[*]}"

fail() {
  printf '%s\n' "$@" >&2
  exit 1
}

check_plan() {
  local plan drivers
  plan=$(apt-get install --simulate -qq --no-install-recommends "${missing[@]}") ||
    fail "apt cannot install ${missing[*]}. Its package lists may need: sudo apt-get update"
  # Mesa's packages, and libglvnd's, which take the file names of a vendor's EGL and GLES.
  drivers=$(awk '/^(Inst|Remv) / && $2 ~ /mesa|^lib(egl1|gles2|gbm1|glvnd0)/ { print $2 }' <<<"$plan")
  [[ -z $drivers ]] || fail \
    "Nothing was installed, because apt would also install or replace: ${drivers//$'\n'/ }" \
    "Those can displace a vendor's GPU driver. Install the board's driver packages first. Or, if" \
    "the GPU runs on Mesa, run this and then make again:" "  $by_hand"
}

as_root=()
((EUID == 0)) || as_root=(sudo -n)
if ! "${as_root[@]}" true 2>/dev/null; then
  [[ -z $keep_drivers ]] || check_plan
  fail "Some packages are missing. Run this, then run make again:" "  $by_hand"
fi
"${as_root[@]}" apt-get update -qq
[[ -z $keep_drivers ]] || check_plan
echo "Installing ${missing[*]}"
"${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
  apt-get install -y -qq --no-install-recommends "${missing[@]}" >/dev/null

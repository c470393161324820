#!/usr/bin/env bash
# ubuntu_python.sh RELEASE
# Makes a Python with the versions that this Ubuntu release gives a ROS 2 robot, and prints its path.
set -euo pipefail
cd "$(dirname "$0")/../.."
pins=requirements/ubuntu-$1.txt prefix=$PWD/.emulated/ubuntu-$1
case $1 in
  22.04) version=3.10 ;;
  24.04) version=3.12 ;;
esac
python=$prefix/bin/python3
recipe=$(cat "$pins" scripts/emulation/ubuntu_python.sh - <<<"$prefix" | sha256sum)
if [[ $(cat "$prefix/done" 2>/dev/null) != "$recipe" ]]; then
  command -v micromamba >/dev/null || {
    echo "Debian has no Python $version. Install micromamba, which gets it from conda-forge." >&2
    exit 1
  }
  rm -rf "$prefix"
  # Copied, since the files changed below would otherwise be links into micromamba's cache.
  micromamba create --yes --quiet --always-copy --prefix "$prefix" --channel conda-forge "python=$version" pip >&2
  pip() { "$python" -m pip --quiet --disable-pip-version-check "$@" >&2; }
  # As on Ubuntu, a new virtual environment starts with the system's pip and setuptools.
  mapfile -t seeds < <(grep -E '^(pip|setuptools)==' "$pins")
  pip download --no-deps --dest "$prefix/wheels" "${seeds[@]}"
  for file in "$prefix/lib/python$version"/_sysconfigdata_*.py; do
    printf '\nbuild_time_vars["WHEEL_PKG_DIR"] = "%s"\n' "$prefix/wheels" >>"$file"
  done
  pip install -r "$pins"
  # Ubuntu's OpenCV has no metadata, so pip does not know of it.
  rm -r "$prefix/lib/python$version"/site-packages/opencv*.dist-info
  echo "$recipe" >"$prefix/done"
fi
echo "$python"

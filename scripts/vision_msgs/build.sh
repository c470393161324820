#!/usr/bin/env bash
# Builds vision_msgs into the active virtual environment, against the ROS 2 wheels there.
set -euo pipefail
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cp -r "$(dirname "$0")" "$work/source"
mv "$work/source/package.xml.in" "$work/source/package.xml"

export AMENT_PREFIX_PATH=$VIRTUAL_ENV CMAKE_PREFIX_PATH=$VIRTUAL_ENV
{
  cmake -S "$work/source" -B "$work/build" -DBUILD_TESTING=OFF \
    -DCMAKE_INSTALL_PREFIX="$VIRTUAL_ENV" -DPython3_EXECUTABLE="$VIRTUAL_ENV/bin/python" &&
    cmake --build "$work/build" --parallel "$(nproc)" &&
    cmake --install "$work/build"
} >"$work/log" 2>&1 || { tail -n 40 "$work/log" >&2; exit 1; }

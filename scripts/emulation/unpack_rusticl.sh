#!/usr/bin/env bash
# Unpacks Mesa's OpenCL driver into .emulated/rusticl. If it were installed, every OpenCL program on
# this machine would load it, and the benchmarks would count its memory.
set -euo pipefail
cd "$(dirname "$0")/../.."
mapfile -t needs < <(apt-cache depends --important mesa-opencl-icd | awk '/Depends: [^<]/ { print $2 }')
scripts/install_packages.sh "${needs[@]}"
[[ ! -f .emulated/rusticl/rusticl.icd ]] || exit 0
mkdir -p .emulated/rusticl
cd .emulated/rusticl
apt-get -qq -o APT::Sandbox::User="$(id -un)" download mesa-opencl-icd
dpkg-deb --extract mesa-opencl-icd_*.deb .
rm mesa-opencl-icd_*.deb
realpath usr/lib/*/libRusticlOpenCL.so.1 >rusticl.icd

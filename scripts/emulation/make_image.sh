#!/usr/bin/env bash
# make_image.sh FOLDER ARCHITECTURE PACKAGE...
# Makes a minimal Debian 13 for another processor, whose programs run under QEMU's user mode. It
# needs neither root nor binfmt_misc. `FOLDER/run COMMAND` runs a command as if on that system.
set -euo pipefail
here=$(dirname "$(realpath "$0")")
image=$(realpath -m "$1") architecture=$2
shift 2
case $architecture in
  arm64) processor=aarch64 triplet=aarch64-linux-gnu core=cortex-a72 ;; # a Raspberry Pi 4's
  riscv64) processor=riscv64 triplet=riscv64-linux-gnu core=rv64 ;;
esac
recipe=$(cat "$here"/{make_image.sh,apt-get} - <<<"$image $*" | sha256sum)
[[ $(cat "$image/done" 2>/dev/null) != "$recipe" ]] || exit 0

# Debian 13's QEMU is static, so it also runs on Debian 12.
qemu=$here/../../.emulated/qemu
if [[ ! -d $qemu/usr ]]; then
  "$here/../apt_root.sh" "$qemu/apt" trixie "$(dpkg --print-architecture)"
  (cd "$qemu/apt" && APT_CONFIG=$PWD/apt.conf apt-get -qq download qemu-user)
  dpkg-deb --extract "$qemu"/apt/qemu-user_*.deb "$qemu/apt/files"
  mv "$qemu/apt/files/usr" "$qemu/usr"
  rm -r "$qemu/apt"
fi

echo "Making a Debian 13 image for $architecture"
rm -rf "${image:?}"/{apt,bin,root,venv}
mkdir -p "$image"/{bin,root/usr/lib,root/etc/OpenCL/vendors}
ln -s usr/lib "$image/root/lib"
"$here/../apt_root.sh" "$image/apt" trixie "$architecture"

# GUEST_PRELOAD is the image's LD_PRELOAD, which the host's shell must not see.
cat >"$image/emulate" <<END
#!/bin/sh
exec '$(realpath "$qemu")/usr/bin/qemu-$processor' -cpu $core -L '$image/root' \\
  -E "LD_PRELOAD=\$GUEST_PRELOAD" -E LD_LIBRARY_PATH=/usr/lib/$triplet/blas:/usr/lib/$triplet/lapack -0 "\$@"
END
cat >"$image/run" <<END
#!/bin/sh
export IMAGE='$image' APT_CONFIG='$image/apt/apt.conf' DPKG_ADMINDIR='$image/apt'
export PATH="\$IMAGE/bin:\$PATH" PYTHON="\$IMAGE/root/usr/bin/python3" VENV="\$IMAGE/venv"
# Modules are byte-compiled as they are first used, which saves minutes under QEMU.
export PIP_COMPILE=0
unset PYTHONDONTWRITEBYTECODE PYTHONPATH ROS_DISTRO _ROS_WHEELS_BOOTSTRAP_COMPLETE
exec "\$@"
END
# Nothing in the image needs root.
printf '#!/bin/sh\nshift\nexec "$@"\n' >"$image/bin/sudo"
chmod +x "$image"/{emulate,run,bin/sudo}
cp "$here/apt-get" "$image/bin/"
# The host's programs serve for the rest, but for those that tell or depend on the processor.
ln -s ../root/usr/bin/{uname,getconf,"$triplet"-{gcc,g++,as,ld},as,ld} "$image/bin/"

"$image/run" apt-get install -y -qq --no-install-recommends coreutils libc-bin "$@"
echo "$recipe" >"$image/done"

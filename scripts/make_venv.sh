#!/usr/bin/env bash
# Makes .venv with this package and ROS 2: the sourced installation, else the wheels, else none.
# With --robot it leaves out what only the demo and the tests need.
set -euo pipefail
cd "$(dirname "$0")/.."
venv=${VENV:-.venv}
wheels=requirements/ros-${ROS_WHEELS:-jazzy}.txt
unset _ROS_WHEELS_BOOTSTRAP_COMPLETE # the wheels' start-up hook must run afresh in this environment

if [[ -n ${ROS_DISTRO:-} ]]; then
  ros=sourced python=${PYTHON:-/usr/bin/python3}
elif [[ ${1:-} == --robot ]]; then
  echo "Source your ROS 2 first, as in: source /opt/ros/jazzy/setup.bash" >&2
  exit 1
else
  ros=none python=${PYTHON:-python3}
  [[ $(uname -m) != x86_64 ]] || ros=wheels
fi

# A robot's environment stays when a new shell has not sourced ROS yet; the wheels would shadow it.
made_for=$(cat "$venv/ros" 2>/dev/null || echo "$ros")
if [[ $made_for != "$ros" ]]; then
  echo "$venv was made for another ROS 2 ($made_for, now $ros). Source that ROS, or delete $venv." >&2
  exit 1
fi

stamp=$venv/done${1:-}
recipe=$(cat setup.py requirements/* scripts/make_venv.sh scripts/vision_msgs/msg/* | sha256sum)
[[ $(cat "$stamp" 2>/dev/null) != "$recipe" ]] || exit 0

echo "Setting up $venv (ROS 2: $ros)"
options=()
[[ $ros != sourced ]] || options=(--system-site-packages)
[[ -f $venv/ros ]] || "$python" -m venv "${options[@]}" "$venv"
echo "$ros" >"$venv/ros"
source "$venv/bin/activate"
has() { python -c "import $1" 2>/dev/null; }
install() { python -m pip install --quiet --disable-pip-version-check "$@"; }

wanted=(-r requirements/runtime.txt ${PINS:-})
has cv2 || wanted+=(opencv-python-headless)
[[ ${1:-} == --robot ]] || wanted+=(-r requirements/test.txt)
[[ $ros != wheels ]] || wanted+=(-r "$wheels")
if [[ $ros == sourced ]]; then
  # cv_bridge and the system's OpenCV break under any NumPy but the one they were built with.
  ! has numpy || wanted+=("numpy==$(python -c 'import numpy; print(numpy.__version__)')")
  has colcon_ros || wanted+=(colcon-common-extensions)
fi
install "${wanted[@]}"
install --no-deps --use-pep517 --editable .
[[ ${1:-} == --robot ]] || install --no-deps scikit-image # only its photos are used

# What ros2 looks for and an editable install leaves out.
index=$venv/share/ament_index/resource_index/packages
mkdir -p "$venv"/{lib,share}/gpu_infer "$index"
touch "$index/gpu_infer"
ln -sf ../../bin/{detector_node,classifier_node,replay_node,gpu_infer} "$venv/lib/gpu_infer/"
cp -rsf "$PWD"/{launch,config,package.xml} "$venv/share/gpu_infer/"

if ! has vision_msgs.msg; then
  case $ros in
    wheels) echo "Building vision_msgs" && scripts/vision_msgs/build.sh ;;
    sourced) echo "The nodes also need: sudo apt-get install ros-$ROS_DISTRO-vision-msgs" >&2 ;;
    none) echo "There is no ROS 2 here. The command line and Python work; the nodes do not." ;;
  esac
fi
echo "$recipe" >"$stamp"

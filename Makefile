VENV ?= .venv
export VENV

DRIVERS := libegl1 libgles2 libegl-mesa0 libgl1-mesa-dri ocl-icd-libopencl1 pocl-opencl-icd
BUILD_TOOLS := build-essential cmake python3-dev python3-venv
TEST_TOOLS := git glslang-tools opencl-c-headers iproute2 strace
BOARD_DRIVERS := libegl1 libgles2 libegl-mesa0 libgl1-mesa-dri mesa-drm-shim mesa-opencl-icd
PEER_DRIVERS := procps clang libvulkan1 mesa-vulkan-drivers ocl-icd-opencl-dev

.PHONY: demo test test-arm test-kilted test-numpy1 arm-image soak bench bench-arm lint docs node-tests setup robot

demo: setup
	@$(VENV)/bin/python scripts/demo.py

test: lint
	@scripts/install_packages.sh $(TEST_TOOLS)
	@scripts/install_oclgrind.sh
	$(VENV)/bin/python -m pytest -n 3 --dist worksteal

# The installer and the boards' drivers. It leaves its emulated systems in .emulated/.
test-arm: setup arm-image
	@scripts/install_packages.sh libvulkan1 mesa-vulkan-drivers
	@scripts/emulation/unpack_rusticl.sh
	$(VENV)/bin/python -m pytest -n 2 --dist worksteal test/robots

# A minimal aarch64 system, then this package as a robot gets it, and only then its GPU drivers.
arm-image:
	@scripts/emulation/make_image.sh .emulated/arm64 arm64
	@.emulated/arm64/run scripts/install_robot.sh
	@.emulated/arm64/run scripts/install_packages.sh $(BOARD_DRIVERS)

test-kilted:
	$(MAKE) test VENV=.venv-kilted ROS_WHEELS=kilted

# Over Ubuntu 22.04's Python, pip, NumPy and OpenCV, as on Humble.
test-numpy1:
	python=$$(scripts/emulation/ubuntu_python.sh 22.04) && \
	  $(MAKE) test VENV=.venv-numpy1 PYTHON=$$python SYSTEM_PACKAGES=yes

soak: setup
	@scripts/install_packages.sh $(TEST_TOOLS)
	$(VENV)/bin/python test/soak.py

bench: setup .venv-bench/done
	@scripts/install_packages.sh $(PEER_DRIVERS)
	$(VENV)/bin/python -m bench .venv-bench/bin/python

# What the boards' compilers make of each kernel. MODELS names other models than the usual.
bench-arm: setup arm-image
	$(VENV)/bin/python -m bench.arm $(MODELS)

.venv-bench/done: requirements/bench.txt
	python3 -m venv .venv-bench
	.venv-bench/bin/pip install --quiet -r $<
	.venv-bench/bin/pip install --quiet --no-deps ncnn pnnx
	touch $@

lint: setup
	$(VENV)/bin/ruff check .
	$(VENV)/bin/ruff format --check .
	$(VENV)/bin/mypy
	$(VENV)/bin/lint-imports --no-logo
	$(VENV)/bin/python scripts/make_docs.py --check

# The pages that are made from the settings table and the operator table.
docs: setup
	$(VENV)/bin/python scripts/make_docs.py

node-tests: setup
	$(VENV)/bin/python scripts/onnx_node_tests.py
	$(VENV)/bin/python scripts/make_docs.py

setup:
	@scripts/install_packages.sh $(DRIVERS) $(BUILD_TOOLS)
	@scripts/make_venv.sh

# Leaves the GPU drivers alone: Mesa's packages can displace a vendor's.
robot:
	@scripts/install_robot.sh

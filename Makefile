VENV ?= .venv
export VENV

DRIVERS := libegl1 libgles2 libegl-mesa0 libgl1-mesa-dri ocl-icd-libopencl1 pocl-opencl-icd
BUILD_TOOLS := build-essential cmake python3-dev python3-venv
TEST_TOOLS := git glslang-tools opencl-c-headers iproute2 strace
PEER_DRIVERS := clang libvulkan1 mesa-vulkan-drivers ocl-icd-opencl-dev

.PHONY: demo test test-kilted test-numpy1 soak bench lint docs node-tests setup robot

demo: setup
	@$(VENV)/bin/python scripts/demo.py

test: lint
	@scripts/install_packages.sh $(TEST_TOOLS)
	@scripts/install_oclgrind.sh
	$(VENV)/bin/python -m pytest -n 3 --dist worksteal

test-kilted:
	$(MAKE) test VENV=.venv-kilted ROS_WHEELS=kilted

# Humble's Python and NumPy. It needs a python3.10, which Debian does not have.
test-numpy1:
	$(MAKE) test VENV=.venv-numpy1 PYTHON=$${PYTHON:-python3.10} PINS="numpy<2"

soak: setup
	@scripts/install_packages.sh $(TEST_TOOLS)
	$(VENV)/bin/python test/soak.py

bench: setup .venv-bench/done
	@scripts/install_packages.sh $(PEER_DRIVERS)
	$(VENV)/bin/python -m bench .venv-bench/bin/python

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
	@scripts/install_packages.sh python3-venv python3-opencv
	@scripts/make_venv.sh --robot

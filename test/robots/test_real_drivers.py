"""The package as `make robot` installs it on aarch64, on the boards' own Mesa drivers.

Stand-ins for their kernel drivers let them open, report limits and compile. They compute nothing.
"""

import json
import re

import pytest

from bench.arm.boards import BOARDS, IMAGE, PYTHON
from support.data import CHECKOUT
from support.programs import run

GPU_INFER = IMAGE / "run", IMAGE / "venv/bin/gpu_infer"
# What the stand-ins lack: V3D's has no compute jobs.
STAND_IN_NOISE = re.compile(r"DRM_SHIM: unhandled|Unknown DRM_IOCTL_|CSD submit call returned")


# Threads in a group, and texels a side.
LIMITS = {
    "rpi4": (256, 4096),
    "rk3399": (128, 16384),
    "rk3566": (256, 16384),
    "rk3588": (256, 16384),
    "adreno506": (1024, 16384),
}


def check(board, fences, function, backend, *arguments, **environment):
    environment |= board.environment(fences) | {"MESA_SHADER_CACHE_DISABLE": "true"}
    command = *PYTHON, "-m", "support.device_checks", function, backend, board.gpu, *arguments
    # A shader that links and then defeats the GPU's compiler is reported only in the log.
    log = run(*command, cwd=CHECKOUT / "test", **environment).stderr
    assert {line for line in log.splitlines() if not STAND_IN_NOISE.match(line)} == set()


@pytest.fixture(scope="module")
def fences(tmp_path_factory):
    library = tmp_path_factory.mktemp("fences") / "fences.so"
    source = CHECKOUT / "test/support/driver/fences.c"
    run(IMAGE / "run", "aarch64-linux-gnu-gcc", "-shared", "-fPIC", "-o", library, source)
    return library


@pytest.mark.parametrize("name", BOARDS)
def test_every_glsl_kernel_and_a_whole_detector_dispatch(name, subject, fences):
    check(BOARDS[name], fences, "everything_dispatches", "gles", subject.model)


def test_every_opencl_template_dispatches_on_rusticl(fences):
    check(BOARDS["rk3588"], fences, "each_template_dispatches", "opencl", RUSTICL_ENABLE="panfrost")


def test_a_pi_4_finds_that_its_gpu_is_wrong_and_gives_the_right_boxes(subject, fences):
    report, log = subject.detect(*GPU_INFER, **BOARDS["rpi4"].environment(fences))
    assert "Board file: rpi4" in log and report["backend"] == "cpu"
    (step,) = report["fallbacks"]
    assert "V3D 4.2" in step["failed"] and "come back from the device changed" in step["failed"]


@pytest.mark.parametrize("name", BOARDS)
def test_doctor_describes_the_gpu_and_picks_its_board(name, fences):
    board = BOARDS[name]
    found = json.loads(run(*GPU_INFER, "doctor", "--json", **board.environment(fences)).stdout)
    assert found["board"] == name and "aarch64" in found["system"]
    (gpu,) = (device for device in found["devices"] if not device["software"])
    assert board.gpu in gpu["name"] and gpu["driver"].startswith("OpenGL ES 3.1 Mesa")
    assert (gpu["max_group"], gpu["max_texture"]) == LIMITS[name]
    assert not any(test["works"] for test in gpu["self_test"].values())
    assert any("export RUSTICL_ENABLE=" in line for line in found["advice"])

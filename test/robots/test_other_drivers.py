"""The operator tests on two more drivers that do compute, each with a compiler of its own."""

import re
import sys

from support.data import CHECKOUT
from support.programs import run

RUSTICL = CHECKOUT / ".emulated/rusticl"


def assert_operators_pass(backend, name, tmp_path, **driver):
    script = f"from gpu_infer_node.backends import survey; print(survey('{backend}').devices[0])"
    assert run(sys.executable, "-c", script, **driver).stdout.startswith(name)
    tests = "test/ops", "test/backends/test_device.py", "-k", backend, "--basetemp", tmp_path
    done = run(sys.executable, "-m", "pytest", "-q", *tests, cwd=CHECKOUT, **driver)
    assert re.search(r"\d+ passed", done.stdout)


def test_the_operators_on_zink(tmp_path):
    assert_operators_pass(
        "gles",
        "zink",
        tmp_path,
        MESA_LOADER_DRIVER_OVERRIDE="zink",
        LIBGL_ALWAYS_SOFTWARE=1,
        __EGL_VENDOR_LIBRARY_FILENAMES="/usr/share/glvnd/egl_vendor.d/50_mesa.json",
    )


def test_the_operators_on_rusticl(tmp_path):
    (libraries,) = RUSTICL.glob("usr/lib/*-linux-gnu")
    assert_operators_pass(
        "opencl",
        "llvmpipe",
        tmp_path,
        OCL_ICD_VENDORS=RUSTICL,
        RUSTICL_ENABLE="llvmpipe",
        GALLIUM_PIPE_SEARCH_DIR=libraries / "gallium-pipe",
    )

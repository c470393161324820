"""The kernels against the languages' specifications, which real drivers read more strictly."""

import re
import sys
from pathlib import Path

import pytest

from gpu_infer_node.backends import Call, Kernel, Storage, open_device, survey
from gpu_infer_node.backends.gles.stage import Result, source
from support.data import CHECKOUT
from support.every_call import TEMPLATES, every_call
from support.programs import run

UNPACKED = Path(sys.prefix, "oclgrind/usr/lib")  # where the system has no such package
LIBRARIES = UNPACKED if UNPACKED.exists() else Path("/usr/lib")


def test_the_gles_context_is_es():
    assert survey("gles").devices[0].driver.startswith("OpenGL ES 3.")


def test_every_glsl_kernel_passes_glslang(tmp_path):
    device = open_device(survey("gles").devices[0])
    calls = every_call(device, run=False)
    device.close()
    view = Storage(1, "float32", Result(None)).whole
    calls.append(Call(Kernel("copy", 1, {}, {}), {"src": calls[0].out}, view, 32))
    assert {call.kernel.template for call in calls} == TEMPLATES
    for place, text in enumerate({source(call) for call in calls}):
        (tmp_path / f"{place}.comp").write_text(text)
    simple = [
        call for call in calls[:-1] if not re.search("blocked|winograd", call.kernel.template)
    ]
    for place, text in enumerate({source(call, fragment=True) for call in simple}):
        (tmp_path / f"{place}.frag").write_text(text)
    run("glslangValidator", *tmp_path.iterdir(), CHECKOUT / "shaders/prelude/cover.vert")


@pytest.fixture
def under_oclgrind(tmp_path, monkeypatch):
    (tmp_path / "oclgrind.icd").write_text(str(LIBRARIES / "oclgrind/liboclgrind-rt-icd.so"))
    for folder in UNPACKED.glob("*/"):
        monkeypatch.setenv("LD_LIBRARY_PATH", str(folder), prepend=":")

    def complaints(script):
        opening = (
            "from gpu_infer_node.backends import *\n"
            "device = open_device(survey('opencl').devices[0])\n"
            "assert 'Oclgrind' in device.info.name\n"
        )
        log = tmp_path / "log"
        checks = dict(OCLGRIND_DATA_RACES=1, OCLGRIND_UNIFORM_WRITES=1, OCLGRIND_LOG=log)
        places = dict(OCL_ICD_VENDORS=tmp_path, PYTHONPATH=Path(__file__).parents[1])
        run(sys.executable, "-c", opening + script, PYOPENCL_NO_CACHE=1, **checks, **places)
        return log.read_text()

    return complaints


def test_every_opencl_kernel_passes_oclgrind(under_oclgrind):
    assert under_oclgrind("from support.every_call import *; every_call(device, run=True)") == ""


def test_oclgrind_sees_a_read_past_the_end(under_oclgrind):
    script = (
        "short, long = (device.allocate(size, 'float32').whole for size in (3, 4))\n"
        "copy = Call(Kernel('copy', 4, {}, {}), {'src': short}, long, 4)\n"
        "device.launch(device.prepare([copy]))\n"
        "device.wait()"
    )
    assert "Invalid read" in under_oclgrind(script)

"""Drivers that are right, but have less than Mesa's and PoCL's."""

import json
import os

import pytest

from gpu_infer_node.backends import remedies
from support.data import needs_data
from support.programs import gpu_infer

GLES_3_0 = {"MESA_GLES_VERSION_OVERRIDE": "3.0"}


def test_bare_egl_with_no_display(bad):
    environment = bad.environment("bare_egl", DISPLAY=None, WAYLAND_DISPLAY=None)
    report = bad.play("frames", environment, backend="gles")
    assert (report.backend, report.fallbacks) == ("gles", [])


def test_auto_takes_the_hardware_among_several_devices_and_its_board(bad, tmp_path):
    environment = bad.environment("two_devices", gpu="V3D 4.2")
    report = bad.play("frames", environment, board="auto")
    assert (report.backend, report.device, report.fallbacks) == ("gles", "V3D 4.2", [])
    assert "Board file: rpi4" in report.log
    assert "llvmpipe" in bad.play("frames", environment, backend="gles", device="LLVM").device


def test_either_backend_works_without_the_other(bad, tmp_path):
    no_opencl = bad.environment(gpu="Mali-G52", OCL_ICD_VENDORS=tmp_path)
    report = bad.play("frames", no_opencl)
    assert (report.backend, report.fallbacks) == ("gles", [])
    assert "/etc/OpenCL/vendors" in report.passed_over[0]
    for name in ("libEGL.so.1", "libEGL.so"):
        (tmp_path / name).touch()  # found first, and not a library
    no_egl = bad.environment(gpu="Mali-G52", LD_LIBRARY_PATH=tmp_path)
    report = bad.play("frames", no_egl, backend_order=["gles", "opencl"])
    assert (report.backend, report.fallbacks) == ("opencl", [])
    assert "libegl1" in report.passed_over[0]


def test_gles_3_0_runs_fragment_shaders(bad):
    report = bad.play(
        "large_frame", bad.environment(**GLES_3_0), backend="gles", max_dispatch_ms=0.05
    )
    assert (report.backend, report.gpu_share, report.fallbacks) == ("gles", 1, [])
    assert bad.calls("dispatch") == []


def test_gles_3_0_without_float_targets_is_passed_over_by_name(bad):
    environment = bad.environment(
        gpu="Old GPU", MESA_EXTENSION_OVERRIDE="-GL_EXT_color_buffer_float", **GLES_3_0
    )
    report = bad.play("frames", environment, backend_order=["gles"])
    assert report.backend == "cpu" and "Old GPU has neither" in report.passed_over[0]


@needs_data
@pytest.mark.parametrize(("scenario", "model"), [("yolox", "yolox-nano"), ("classify", "resnet18")])
def test_real_models_on_gles_3_0(bad, scenario, model):
    report = bad.play(scenario, bad.environment(**GLES_3_0), model=model, backend="gles")
    assert (report.backend, report.fallbacks) == ("gles", [])


@needs_data
@pytest.mark.parametrize(
    ("scenario", "model"), [("yolox_4k", "yolox-nano"), ("classify", "resnet50")]
)
def test_real_models_at_the_gles_minimums(bad, scenario, model):
    report = bad.play(scenario, bad.environment("minimums"), model=model, backend="gles")
    assert (report.backend, report.fallbacks) == ("gles", [])
    assert max(bad.calls("texture"))[0] <= 2048 and max(bad.calls("dispatch"))[0] <= 128


@pytest.mark.parametrize("cap", [1, 7])
def test_the_caps_hold_for_every_dispatch_and_allocation(bad, backend, cap):
    caps = dict(max_work_group_size=cap, max_texture_size=300, precision="fp16")
    report = bad.play("frames", bad.environment(), backend=backend, **caps)
    assert (report.backend, report.fallbacks) == (backend, [])
    assert max(bad.calls("dispatch"))[0] == cap and all(
        side <= 300 for (side,) in bad.calls("texture")
    )


def test_long_layers_are_split_with_flushes_and_that_is_no_fallback(bad, backend):
    longest = {}
    for target in (0, 0.01):
        report = bad.play("frames", bad.environment(), backend=backend, max_dispatch_ms=target)
        assert (report.backend, report.fallbacks) == (backend, [])
        dispatches = [threads for _, threads in bad.calls("dispatch")]
        of_the_last_frames = dispatches[-len(dispatches) // 5 :]
        longest[target] = max(of_the_last_frames), len(bad.calls("flush"))
    assert longest[0.01][0] < longest[0][0] and longest[0.01][1] > 3 * longest[0][1]


def test_a_model_too_large_is_refused_with_the_numbers_or_falls_back(bad):
    strict = dict(status=1, allow_fallback=False)
    refused = bad.play("frames", bad.environment(), backend="gles", max_texture_size=64, **strict)
    assert "65536 texels do not fit in a texture of 64 by 64" in refused.log
    report = bad.play("frames", bad.environment("small_memory"), backend="opencl")
    assert report.backend == "cpu" and "over the limits of 0.0 MB" in report.account


def test_doctor_tests_every_device_and_survives_a_crash(bad):
    environment = bad.environment("crash", "vstore_half")
    devices = json.loads(gpu_infer("doctor", "--json", **environment).stdout)["devices"]
    works = {
        (d["backend"], bits): t["works"] for d in devices for bits, t in d["self_test"].items()
    }
    assert works == {
        ("opencl", "fp32"): True,
        ("opencl", "fp16"): False,
        ("gles", "fp32"): True,
        ("gles", "fp16"): True,
    }
    assert (
        "The driver crashed"
        in gpu_infer("doctor", status=1, **bad.environment("crash_at_start")).stdout
    )


def test_remedies_name_the_group_and_the_icd_entry(tmp_path, monkeypatch):
    for file in ("dev/dri/renderD128", "usr/lib/aarch64-linux-gnu/libmali.so.1"):
        (tmp_path / file).parent.mkdir(parents=True)
        (tmp_path / file).touch()
    monkeypatch.setattr(remedies, "BACKENDS", [])
    monkeypatch.setattr(os, "access", lambda *_: False)
    group, entry = remedies.remedies(tmp_path)
    assert "usermod -aG" in group and entry.endswith("tee /etc/OpenCL/vendors/libmali.icd")


@pytest.mark.parametrize(("value", "advised"), [("", True), ("lp", True), ("v3d:0", False)])
def test_remedies_name_rusticl_enable(tmp_path, monkeypatch, value, advised):
    for file in ("dev/dri/renderD128", "etc/OpenCL/vendors/rusticl.icd"):
        (tmp_path / file).parent.mkdir(parents=True)
        (tmp_path / file).write_text("libRusticlOpenCL.so.1\n")
    monkeypatch.setattr(remedies, "BACKENDS", [])
    monkeypatch.setenv("RUSTICL_ENABLE", value)
    (advice,) = remedies.remedies(tmp_path)
    assert ("export RUSTICL_ENABLE=panfrost,v3d" in advice) == advised

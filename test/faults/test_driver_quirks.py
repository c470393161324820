"""Drivers that keep to the specifications, but not as a desktop's do."""

import json

import pytest

from support.programs import gpu_infer

MALI = "Mali-G52"


@pytest.mark.parametrize("quirk", ["gbm_only", "gbm_beside_software two_devices"])
def test_arms_own_driver_is_reached_headless_through_gbm(bad, tmp_path, quirk):
    nodes = bad.with_render_nodes(tmp_path / "dri")
    environment = bad.environment(f"{quirk} x11_default", gpu=MALI, **nodes)
    report = bad.play("frames", environment, backend_order=["gles"])
    assert (report.backend, report.device, report.fallbacks) == ("gles", MALI, [])


def test_the_default_display_is_tried_after_a_software_one(bad):
    environment = bad.environment("default_beside_software two_devices", gpu=MALI)
    report = bad.play("frames", environment, backend_order=["gles"])
    assert (report.backend, report.device, report.fallbacks) == ("gles", MALI, [])


def test_the_default_display_is_left_alone_once_a_gpu_is_found(bad):
    assert bad.play("frames", bad.environment(gpu=MALI), backend_order=["gles"]).device == MALI
    assert bad.calls("default_display") == []


def test_a_refused_robust_context_gives_a_plain_one(bad):
    report = bad.play("frames", bad.environment("no_robustness"), backend="gles")
    assert (report.backend, report.fallbacks) == ("gles", [])


def test_opencl_without_profiling_runs_and_is_timed_by_the_host(bad, toys):
    environment = bad.environment("no_profiling sluggish", "depthwise")
    report = bad.play("timed_frames", environment, backend="opencl")
    assert (report.backend, report.fallbacks) == ("opencl", [])
    flags = "--model", toys["deep"], "--backend", "opencl", "--runs", 1, "--layers", "--json"
    results = json.loads(gpu_infer("bench", *flags, **environment).stdout)["results"]
    (layers,) = (result["layers"] for result in results if result["backend"] == "opencl")
    (held_back,) = (layer for layer in layers if "depthwise" in layer["layer"])
    assert held_back["ms"] >= 45  # the driver holds that kernel for 50 ms, which only a wait sees


def test_halves_are_rounded_to_nearest_on_a_device_that_rounds_toward_zero(bad, backend):
    """llvmpipe truncates by itself."""
    bad.check("halves_round_to_nearest", bad.environment("rounds_to_zero"), backend)


@pytest.mark.parametrize(
    ("gpu", "height", "staged"),
    [
        ("V3D 4.2.14.0", 1024, True),
        ("V3D 4.2.14.0", 1025, False),
        ("Mali-G52 r1 (Panfrost)", 16, False),
        ("FD510", 16, False),
        ("FD630", 1025, True),
    ],
)
def test_a_frame_is_staged_only_where_the_gpu_copies_it_and_is_never_waited_for(
    bad, gpu, height, staged
):
    bad.check("start_upload", bad.environment(gpu=gpu), "gles", 1024, height)
    sizes, from_buffer = zip(*bad.calls("upload"), strict=True)
    assert set(from_buffer) == {staged} and sum(sizes) >= 1024 * height
    assert bad.calls("flush") and not bad.calls("wait")

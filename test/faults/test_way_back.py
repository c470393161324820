"""A fault that passes leaves no downgrade behind. Every frame on the way is right."""

import pytest

from support.bad_drivers import SCORE_KERNEL


def test_a_short_reset_ends_on_the_gpu(bad, backend):
    report = bad.play("short_reset", bad.environment("device_gone", later=True), backend=backend)
    assert (report.backend, report.state) == (backend, "running")
    assert "Restarted the device" in report.account


@pytest.mark.parametrize(
    ("fault", "kernel", "way", "logged"),
    [
        ("device_gone", None, "opencl", "Moved to cpu."),
        ("device_gone", None, "gles", "Moved to cpu."),
        ("idle_kernel", "depthwise_blocked", "gles", "Now uses the simple kernel."),
        ("idle_kernel", "frame_across", "opencl", "The CPU converts such frames"),
    ],
)
def test_the_faster_way_returns_mid_run(bad, fault, kernel, way, logged):
    report = bad.play("fault_that_passes", bad.environment(fault, kernel, later=True), backend=way)
    assert logged in report.log
    assert (report.backend, report.state, report.fallbacks) == (way, "running", [])
    assert bad.play("frames", bad.environment(), backend=way).fallbacks == []


def test_a_workaround_from_an_earlier_start_is_retried(bad):
    bad.trigger.touch()
    environment = bad.environment("link_failure", "depthwise_blocked", later=True)
    assert bad.play("frames", environment, backend="opencl").state == "degraded"
    assert bad.play("fault_that_passes", environment, backend="opencl").fallbacks == []


def test_a_refusal_is_not_remembered(bad, backend):
    failing = bad.environment("link_failure", "seen_with_padding")
    assert bad.play("frames", failing, backend=backend).backend == "cpu"
    report = bad.play("frames", bad.environment(), backend=backend)
    assert (report.backend, report.fallbacks) == (backend, [])


def test_a_fault_that_stays_keeps_its_workaround(bad):
    environment = bad.environment("idle_kernel", SCORE_KERNEL)
    report = bad.play("frames_past_the_first_retry", environment, backend="gles")
    assert (report.state, len(report.fallbacks), report.log.count("WARNING")) == ("degraded", 1, 1)

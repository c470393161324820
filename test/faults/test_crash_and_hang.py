import signal

import pytest

from gpu_infer_node.engine.faults import crashes

CRASHED = -signal.SIGSEGV


def test_one_crash_may_be_a_power_cut(bad):
    for _ in range(2):
        bad.play("frames", bad.environment("crash"), CRASHED, backend="opencl")
        assert bad.play("frames", bad.environment(), backend="opencl").fallbacks == []


@pytest.mark.parametrize(
    ("kernel", "ends_on", "account"),
    [("conv_blocked", "gpu", "the simple kernel"), (None, "cpu", "Gentler settings fail too")],
)
def test_after_two_crashes_the_same_way_is_not_tried_again(bad, backend, kernel, ends_on, account):
    environment = bad.environment("crash", kernel)
    for _ in range(2):
        bad.play("frames", environment, CRASHED, backend=backend)
    for _ in range(2):
        report = bad.play("frames", environment, backend=backend)
        assert report.backend == (backend if ends_on == "gpu" else "cpu")
        assert "crashed or hung the process twice" in report.account and account in report.account


def test_a_driver_that_crashes_as_it_starts_never_takes_the_process(bad, backend):
    report = bad.play("frames", bad.environment("crash_at_start"), backend_order=[backend])
    assert report.backend == "cpu" and "The driver crashed" in report.account


def test_a_load_under_way_is_not_a_crash():
    with crashes.marked("key"), crashes.marked("key"):
        assert crashes.count("key") == 0


@pytest.mark.parametrize(
    ("way", "fault", "later"),
    [("gles", "hang", False), ("gles", "hang", True), ("opencl", "hang_reading", True)],
)
def test_a_hang_is_an_error_and_the_process_ends(bad, way, fault, later):
    environment = bad.environment(fault, later=later)
    report = bad.play("fault_between_frames", environment, 1, backend=way, hang_timeout=5)
    assert "GpuInferError: The GPU hangs" in report.log


def test_a_hang_that_holds_the_gil_ends_the_process_too(bad):
    environment = bad.environment("hang", later=True)
    report = bad.play("fault_between_frames", environment, 1, backend="opencl", hang_timeout=5)
    assert "Timeout" in report.log and "opencl.py" in report.log

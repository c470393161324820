import shutil
import signal
import subprocess
import time

import pytest

from gpu_infer_node.engine import crashes
from support.programs import gpu_infer


def test_one_crash_costs_neither_the_process_nor_the_next_start(bad, cache):
    for _ in range(2):
        shutil.rmtree(cache / "compiled", ignore_errors=True)
        report = bad.play("frames", bad.environment("crash"), backend="opencl")
        assert report.backend == "cpu" and "The driver crashed (Seg" in report.account
        assert bad.play("frames", bad.environment(), backend="opencl").fallbacks == []


@pytest.mark.parametrize(
    ("kernel", "ends_on", "account"),
    [("conv_blocked", "gpu", "the simple kernel"), (None, "cpu", "Gentler settings fail too")],
)
def test_a_crash_that_has_reproduced_waits_for_verify(bad, toys, backend, kernel, ends_on, account):
    crashing, healthy = bad.environment("crash", kernel), bad.environment()
    bad.play("frames", crashing, backend=backend)
    for environment, scenario in ((crashing, "frames"), (healthy, "frames_past_the_first_retry")):
        report = bad.play(scenario, environment, backend=backend)
        assert report.backend == (backend if ends_on == "gpu" else "cpu")
        assert "crashed or hung the process twice" in report.account and account in report.account
    # The printed remedy names neither the model nor its settings.
    assert f"'gpu_infer verify --backend {backend}'" in report.account
    gpu_infer("verify", "--backend", backend, "--model", toys["classifier"], **healthy)
    assert bad.play("frames", healthy, backend=backend).fallbacks == []


def test_a_driver_that_crashes_as_it_starts_never_takes_the_process(bad, backend):
    report = bad.play("frames", bad.environment("crash_at_start"), backend_order=[backend])
    assert report.backend == "cpu" and "The driver crashed" in report.account


def test_a_driver_that_begins_to_crash_takes_the_process_only_once(bad):
    bad.play("frames", bad.environment(), backend="opencl")
    crashing = bad.environment("crash", "conv_blocked")
    bad.play("frames", crashing, -signal.SIGSEGV, backend="opencl")
    assert "the simple kernel" in bad.play("frames", crashing, backend="opencl").account


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGTERM, signal.SIGINT])
def test_programs_that_are_ended_while_loading_have_not_crashed(bad, cache, number):
    slow = bad.environment("slow")
    loading = [bad.start("frames", slow, backend="opencl") for _ in range(2)]
    while len(list(cache.glob("loading/[!n]*"))) < 2:
        assert all(process.poll() is None for process in loading)
        time.sleep(0.05)
    for process in loading:
        process.send_signal(number)
        process.communicate(timeout=20)
    assert bad.play("frames", bad.environment(), backend="opencl").fallbacks == []


def test_only_boots_that_end_during_a_load_are_counted(cache):
    record = crashes.Crashes("key")
    with record.loading(), record.loading():
        assert not record.is_in_doubt
    for name in ("boot1.a", "boot1.b", f"{crashes.BOOT_ID.read_text().strip()}.c"):
        (cache / "loading" / f"key.{name}").touch()
    assert record.is_in_doubt and not record.has_reproduced
    (cache / "loading/key.boot2.d").touch()
    assert record.has_reproduced


def test_crashes_within_one_start_end_its_retries_but_do_not_outlast_it(bad):
    report = bad.play("frames_past_the_first_retry", bad.environment("crash"), backend="opencl")
    assert report.backend == "cpu"
    assert bad.play("frames", bad.environment(), backend="opencl").fallbacks == []


def test_a_hang_at_every_start_leads_to_gentler_kernels(bad):
    bad.play("frames", bad.environment(), backend="gles")
    hanging, settings = (
        bad.environment("hang", "conv_blocked"),
        dict(backend="gles", hang_timeout=3),
    )
    for _ in range(3):  # in this process, and then twice in a child
        assert "The GPU hangs" in bad.play("frames", hanging, 1, **settings).log
    assert "the simple kernel" in bad.play("frames", hanging, **settings).account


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


def test_a_program_that_is_suspended_inside_a_gpu_call_lives_on(bad):
    """For longer than hang_timeout and the 15 s after it."""
    environment = bad.environment("slow", "depthwise", later=True)
    process = bad.start("fault_between_frames", environment, backend="gles", hang_timeout=2)
    while not bad.trigger.exists():
        assert process.poll() is None
        time.sleep(0.01)
    time.sleep(0.1)
    process.send_signal(signal.SIGSTOP)
    with pytest.raises(subprocess.TimeoutExpired):
        process.wait(20)
    process.send_signal(signal.SIGCONT)
    report = bad.report(process)
    assert (report.backend, report.fallbacks) == ("gles", [])

"""Which backend and device run a model."""

import logging

from ..backends import DeviceInfo, devices
from ..errors import DeviceError, GpuInferError, NoKernelError
from ..frames import Preprocessing
from ..graph import Model
from ..settings import Settings
from .cpu_runner import CpuRunner
from .gpu_runner import GpuRunner
from .report import Fallback
from .runner import Runner

log = logging.getLogger(__name__)


def load(model: Model, recipe: Preprocessing | None, settings: Settings) -> Runner:
    """On the first backend that verifies. The CPU is the last."""
    failures: list[str] = []
    passed_over: list[str] = []
    runner: Runner | None = None
    for backend in _gpu_backends(settings):
        info = None
        try:
            info = _pick_device(backend, settings)
            runner = GpuRunner(model, recipe, info, settings)
            break
        except (DeviceError, NoKernelError) as error:
            if not info and backend != settings.backend:
                passed_over.append(f"{backend}: {error}")
                continue
            where = f"{backend} on {info}" if info else backend
            failures.append(f"{where} cannot run {model.name}: {str(error).rstrip('.')}.")
            if not settings.allow_fallback:
                remedy = "Choose another backend or precision, or set allow_fallback."
                raise GpuInferError(f"{failures[-1]} {remedy}") from error
    runner = runner or CpuRunner(model, recipe)
    report = runner.report
    report.fallbacks = [Fallback(failure, f"Moved to {report.backend}.") for failure in failures]
    report.passed_over = passed_over
    for fallback in report.fallbacks:
        log.warning("%s", fallback)
    for reason in passed_over:
        log.info("Passed over %s", reason)
    log.info("%s runs with %s", model.name, report)
    return runner


def _gpu_backends(settings: Settings) -> list[str]:
    if settings.backend == "cpu":
        return []
    named = [] if settings.backend == "auto" else [settings.backend]
    return list(dict.fromkeys([*named, *settings.backend_order]))


def _pick_device(backend: str, settings: Settings) -> DeviceInfo:
    found = devices(backend)
    matching = [info for info in found if settings.device.lower() in info.name.lower()]
    if not matching:
        names = "; ".join(info.name for info in found)
        raise DeviceError(f"No device's name contains '{settings.device}'. There are: {names}.")
    if matching[0].software and settings.backend != backend:
        raise DeviceError(f"There is only {matching[0]}, which is used if backend is {backend}.")
    return matching[0]

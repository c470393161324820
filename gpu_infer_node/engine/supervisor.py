"""Keeps a model on the best backend that is right, and lets no doubtful result through."""

import logging
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np

from ..errors import CrashError, DeviceError, GpuInferError, NoKernelError, StoppedError
from ..frames import Frame, Preprocessing
from ..graph import Model
from ..settings import Settings
from .checks.audit import Audit
from .checks.compare import LIVE
from .checks.freshness import Freshness
from .checks.reference import Reference
from .cpu_runner import CpuRunner
from .faults.watchdog import Watchdog
from .gpu_runner import GpuRunner, Scrutiny
from .loader import Loader
from .report import Fallback, Report
from .runner import Inference, Runner, Tensors
from .selection import gpu_backends, pick_device

T = TypeVar("T")
# A device that needs this many restarts within the hour, with no layer to blame, is given up.
_MAX_RESTARTS, _RESTART_SECONDS = 3, 3600

log = logging.getLogger(__name__)


@dataclass
class _Ticket:
    frame: Frame
    runner: Runner | None = None  # that holds its upload
    inner: Any = None
    launched: bool = False
    fault: DeviceError | None = None  # kept until `collect`, which deals with every kind


class Supervisor(Runner):
    def __init__(
        self, model: Model, recipe: Preprocessing | None, settings: Settings, watchdog: Watchdog
    ) -> None:
        self._reference, self._settings, self._watchdog = (
            Reference(model, recipe),
            settings,
            watchdog,
        )
        self._backends = gpu_backends(settings)  # those not yet tried
        self._events: list[Fallback] = []
        self._restarts: list[float] = []
        self._stopped: StoppedError | None = None
        self.report = Report("", "", "")
        self._load_next([])
        self._audit = Audit(self._reference, settings.audit_period)

    def run(self, inputs: Mapping[str, np.ndarray]) -> Tensors:
        def attempt() -> Tensors:
            outputs = self._runner.run(inputs)
            self._vet(None, dict(inputs), outputs)
            return outputs

        return self._until_right(attempt, lambda: dict(inputs))

    def upload(self, frame: Frame) -> _Ticket:
        ticket = _Ticket(frame)
        self._advance(ticket, launch=False)
        return ticket

    def launch(self, ticket: _Ticket) -> None:
        self._advance(ticket, launch=True)

    def linger(self, ticket: _Ticket) -> None:
        try:
            if not ticket.fault:
                self._runner.linger(ticket.inner)
        except DeviceError as fault:
            ticket.fault = fault

    def collect(self, ticket: _Ticket) -> Inference:
        def attempt() -> Inference:
            self._advance(ticket, launch=True)
            if ticket.fault:
                raise ticket.fault
            inference = self._runner.collect(ticket.inner)
            self._vet(ticket.frame, {"": ticket.frame.data}, inference.outputs)
            return inference

        return self._until_right(attempt, lambda: self._reference.inputs_for(ticket.frame))

    @property
    def gpu(self) -> GpuRunner | None:
        return self._runner if isinstance(self._runner, GpuRunner) else None

    def close(self) -> None:
        self._audit.close()
        if not self._stopped:
            self._runner.close()

    def _advance(self, ticket: _Ticket, launch: bool) -> None:
        """Bring a frame this far on the present runner, from the start if that has changed."""
        if self._stopped:
            raise self._stopped
        try:
            if ticket.runner is not self._runner:
                ticket.runner, ticket.launched, ticket.fault = self._runner, False, None
                ticket.inner = self._runner.upload(ticket.frame)
            if launch and not ticket.launched and not ticket.fault:
                ticket.launched = True
                self._runner.launch(ticket.inner)
        except DeviceError as fault:
            ticket.fault = fault

    def _until_right(self, attempt: Callable[[], T], inputs: Callable[[], Tensors]) -> T:
        """Ends, since each recovery takes a step down or uses up a restart."""
        while not self._stopped:
            if mismatch := self._audit.mismatch:
                fault, sample = mismatch
                self._recover(
                    fault,
                    self._reference.inputs_for(sample.frame) if sample.frame else sample.inputs,
                )
            try:
                return attempt()
            except DeviceError as error:
                self._recover(str(error), inputs())
        raise self._stopped

    def _vet(self, frame: Frame | None, given: Tensors, outputs: Tensors) -> None:
        if isinstance(runner := self._runner, GpuRunner):
            is_finite = _finite(runner.last.produced)
            if not is_finite and _finite(self._reference.expected(runner.sample(frame))):
                raise DeviceError("An output is not finite.")
            self._vet_device(runner, frame, given)
            if is_finite:  # so those need no second look
                outputs = {
                    name: outputs[name] for name in outputs.keys() - runner.last.produced.keys()
                }
        if not _finite(outputs):
            raise GpuInferError(
                f"{self._reference.model.name} itself gives NaN or infinity for this input."
            )

    def _vet_device(self, runner: GpuRunner, frame: Frame | None, given: Tensors) -> None:
        produced, limits = runner.last.produced, LIVE[runner.precision]
        runner.program.check_status()
        if self._freshness.is_suspect(given.values(), produced.values()):
            sample = runner.sample(frame)
            try:
                self._reference.check(sample, limits)
            except DeviceError as error:
                raise DeviceError(
                    f"An output was left over from an earlier frame. {error}"
                ) from error
        elif self._audit.due:
            self._audit.start(runner.sample(frame), limits)
        if self._noted != (len(runner.verdict.steps), len(runner.intakes.on_cpu)):  # a new format's
            self._loader.remember(runner.verdict)
            self._update_report()

    def _recover(self, fault: str, inputs: Tensors) -> None:
        """Start the device anew and go down the ladder, on the input that showed the fault."""
        failed, now = self._runner, time.monotonic()
        assert isinstance(failed, GpuRunner)
        log.warning("%s Checking %s layer by layer.", fault, failed.info.name)
        self._audit.close()
        self._audit.mismatch = None
        failed.close()
        self._restarts = [at for at in self._restarts if at > now - _RESTART_SECONDS]
        try:
            if len(self._restarts) >= _MAX_RESTARTS:
                raise DeviceError(f"It failed again after {_MAX_RESTARTS} restarts.")
            runner = self._loader.reload(failed, Scrutiny(inputs=inputs))
        except DeviceError as error:
            try:
                self._load_next(
                    [self._refusal(f"{failed.info.backend} on {failed.info}", f"{fault} {error}")]
                )
            except GpuInferError as final:
                self._stopped = StoppedError(str(final))
                raise self._stopped from error
            return
        if len(runner.verdict.steps) == len(failed.verdict.steps):
            self._restarts.append(now)
            self._events.append(Fallback(fault, "Restarted the device, which then verified."))
        self._adopt(runner)

    def _load_next(self, failures: list[str]) -> None:
        """On the first remaining backend that verifies. The CPU is the last."""
        runner: GpuRunner | None = None
        while self._backends and not runner:
            backend, info = self._backends.pop(0), None
            try:
                info = pick_device(backend, self._settings)
                self._loader = Loader(self._reference, info, self._settings, self._watchdog)
                runner = self._loader.load()
            except (DeviceError, NoKernelError) as error:
                if info or backend == self._settings.backend or isinstance(error, CrashError):
                    failures.append(
                        self._refusal(f"{backend} on {info}" if info else backend, str(error))
                    )
                else:
                    self.report.passed_over.append(f"{backend}: {error}")
                    log.info("Passed over %s: %s", backend, error)
        wanted = self._settings.backend != "cpu" and not runner and not failures
        if wanted and self._settings.device:
            reasons = " ".join(self.report.passed_over)
            failures.append(self._refusal(f"The device '{self._settings.device}'", reasons))
        elif wanted:
            log.warning("No hardware GPU can be used, so the CPU is. 'gpu_infer doctor' says why.")
        action = f"Moved to {runner.info.backend if runner else 'cpu'}."
        self._events += [Fallback(failure, action) for failure in failures]
        self._restarts.clear()
        self._adopt(runner or CpuRunner(self._reference.model, self._reference.recipe))
        log.info("%s runs with %s", self._reference.model.name, self.report)

    def _refusal(self, where: str, reason: str) -> str:
        """The account of leaving a backend. Raises it instead if that is not allowed."""
        account = f"{where} cannot run {self._reference.model.name}. {reason.rstrip('.')}."
        if not self._settings.allow_fallback:
            raise GpuInferError(f"{account} Choose another backend, or set allow_fallback.")
        return account

    def _adopt(self, runner: GpuRunner | CpuRunner) -> None:
        self._runner, self._freshness = runner, Freshness()
        if isinstance(runner, GpuRunner):
            self._freshness.is_suspect([], runner.last.produced.values())
        self._update_report()

    def _update_report(self) -> None:
        report, runner, fallbacks = self.report, self._runner, list(self._events)
        if isinstance(runner, GpuRunner):
            report.backend, report.device, report.software = (
                runner.info.backend,
                str(runner.info),
                runner.info.software,
            )
            report.precision, report.gpu_share, report.cpu_ops = (
                runner.precision,
                runner.gpu_share,
                runner.cpu_ops,
            )
            choices = runner.verdict.choices
            report.tuned_layers = len(choices.tuned.keys() - choices.layers.keys())
            fallbacks += [*runner.verdict.fallbacks, *runner.intakes.on_cpu.values()]
            self._noted = len(runner.verdict.steps), len(runner.intakes.on_cpu)
        else:
            report.backend, report.device, report.software = "cpu", "CPU (ONNX Runtime)", False
            report.precision, report.gpu_share, report.cpu_ops = "fp32", 0.0, runner.ops
            report.tuned_layers = 0
        for fallback in fallbacks:
            if fallback not in report.fallbacks:
                log.warning("%s", fallback)
        report.fallbacks = fallbacks


def _finite(tensors: Tensors) -> bool:
    floats = (t for t in tensors.values() if isinstance(t, np.ndarray) and t.dtype.kind == "f")
    return all(np.isfinite(tensor).all() for tensor in floats)

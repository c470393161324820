"""The engine's state machine: loading, then running or degraded, recovering, and stopped."""

import itertools
import logging
import time
from collections.abc import Callable
from contextlib import suppress

from ..cache import Entry
from ..compiler.source import ModelSource
from ..errors import DeviceError, GpuInferError, HangError, StoppedError, WrongResultError
from ..frames import Frame
from ..runtime.cpu_runner import CpuRunner
from ..runtime.device_thread import DeviceThread
from ..runtime.runner import Inference, Runner
from ..settings import Settings
from . import crashes
from .audit import Auditor
from .backend_choice import BackendChoice
from .background import Background
from .gpu_session import GpuSession, is_finite
from .loader import Loader
from .recovery import Fault, Recovery
from .report import DEGRADED, RECOVERING, RUNNING, STOPPED, Fallback, Report
from .retry import Retrier
from .schedule import ProbeSchedule

log = logging.getLogger(__name__)


class Supervisor:
    """The device thread's stages. No doubtful result gets past it."""

    def __init__(self, source: ModelSource, settings: Settings, thread: DeviceThread) -> None:
        self._source, self._thread, self.report = source, thread, Report()
        self.background = background = Background()
        self._backends = BackendChoice(source, settings, thread.watchdog, background.children)
        self._recovery = Recovery(self._backends)
        self._auditor = Auditor(
            settings.audit_period, background, thread.post, self._on_audit_fault
        )
        self._probes = ProbeSchedule(settings.audit_period)
        self.session: GpuSession | None = None
        self._runner: Runner | None = None
        self._newest: Inference | None = None
        self._retrier = Retrier(self._backends, background, thread.post, self._switch)

    def load(self) -> None:
        self._adopt(self._backends.load_next())
        self._update_report()

    # A frame's stages. Each brings it that far on the present runner, from the start if need be.

    def upload(self, inference: Inference) -> None:
        self._newest = inference
        self._advance(inference, lambda runner: runner.upload(inference))

    def start(self, inference: Inference) -> None:
        def step(runner: Runner) -> None:
            if isinstance(inference.given, Frame) and not self._source.recipe:
                raise GpuInferError(
                    "An Engine takes arrays: call run, or use a Detector for frames."
                )
            if not inference.dispatched:
                inference.started = inference.started or time.perf_counter()
                formats, given = self.session and self.session.formats, inference.given
                if formats and isinstance(given, Frame) and formats.admit(given):
                    self._update_report()
                runner.start(inference)

        self._advance(inference, step)

    def finish(self, inference: Inference) -> None:
        def step(runner: Runner) -> None:
            if not inference.status:
                if self.session:
                    self.session.prepare_check(inference)
                runner.finish(inference)
                if self.session:
                    self._auditor.consider(self.session, inference)

        self.start(inference)
        self._advance(inference, step)

    def _advance(self, inference: Inference, step: Callable[[Runner], None]) -> None:
        if not self._runner:
            inference.fault = StoppedError(self.report.fault)
            return
        if inference.runner is not self._runner:
            inference.move_to(self._runner)
        try:
            if not inference.fault:
                step(self._runner)
        except Exception as error:
            inference.fault = error

    def result(self, inference: Inference) -> Inference:
        attempts = itertools.count()
        try:
            while True:  # this ends, since each recovery takes a step down or uses up a restart
                try:
                    return self._checked(inference)
                except DeviceError as error:
                    self._recover(Fault(str(error), inference.given, next(attempts)))
                self.finish(inference)
        except HangError as error:  # in a child process
            self._release()
            self.abandon(error)
            raise
        finally:
            self._probes.frames += 1
            self._newest = None if self._newest is inference else self._newest
            if self.report.state == RECOVERING:
                self._update_report()

    def _checked(self, inference: Inference) -> Inference:
        if inference.fault:
            raise inference.fault
        if self.session:
            self.session.check(inference, self._free_device)
        assert self._runner
        self._runner.complete(inference)
        if not inference.is_finite and not is_finite(inference.outputs):
            raise GpuInferError(f"{self._source.name} itself gives NaN or infinity for this input.")
        return inference

    def _free_device(self) -> None:
        if self._newest:
            self.finish(self._newest)

    # Between frames

    def seconds_until_check(self) -> float | None:
        return (
            self._probes.seconds_left() if self.session and self.report.state != STOPPED else None
        )

    def check(self) -> None:
        assert self.session
        try:
            self._probes.restart(self.session.check_probe())
        except WrongResultError as error:
            self._recover_between_frames(Fault(f"An audit found a wrong result. {error}"))
        except Exception as error:
            self._recover_between_frames(Fault(str(error)))
        if self._recovery.expire():
            self._update_report()

    def _on_audit_fault(self, session: GpuSession, fault: Fault) -> None:
        if session is self.session:
            self._recover_between_frames(fault)
            if isinstance(fault.given, Frame):  # so that its format is checked on this very frame
                self.finish(Inference(fault.given))

    def _recover_between_frames(self, fault: Fault) -> None:
        with suppress(StoppedError):  # the next frame is told
            self._recover(fault)
            self._update_report()

    def _recover(self, fault: Fault) -> None:
        failed = self.session
        assert failed
        if self.report.state == STOPPED:  # a call that was given up as hung has come back
            raise StoppedError(self.report.fault)
        self.report.state, self.report.fault = RECOVERING, fault.account
        self._release()
        try:
            self._adopt(self._recovery.recover(failed, fault))
        except Exception as error:
            self.abandon(error)
            raise StoppedError(str(error)) from error

    def _switch(self, loader: Loader, entry: Entry) -> bool:
        if self.report.state == STOPPED:
            return False
        if slower := self.session:  # a thread has one GLES context, and a GPU has little memory
            slower.close()
        try:
            self._adopt(self._backends.open(loader, entry))
        except Exception as error:
            log.info("A faster way has verified, but does not load in this process: %s", error)
            if slower:
                self._reopen(slower)
            return False
        self._backends.returned_to(loader.info.backend)
        self._recovery.events.clear()
        self._update_report()
        return True

    def _reopen(self, session: GpuSession) -> None:
        try:
            self._adopt(self._backends.open(session.loader, session.entry))
        except Exception as error:
            self._recover_between_frames(Fault(str(error)))
        self._update_report()

    # The present runner

    def _adopt(self, session: GpuSession | None) -> None:
        self._runner, self.session = session.runner if session else CpuRunner(self._source), session
        self._probes.restart(session.compiled.seconds if session else 0)

    def _release(self) -> None:
        session, self.session, self._runner = self.session, None, None
        if session:
            session.close()

    def _update_report(self) -> None:
        report, session, before = self.report, self.session, str(self.report)
        if report.state == STOPPED:
            return
        if session:
            report.describe(session.info, session.compiled)
        else:
            report.describe_cpu(self._source.outline)
        moved = f"Moved to {report.backend}."
        downgrades = [Fallback(account, moved) for account in self._backends.refusals.values()]
        downgrades += session.fallbacks if session else []
        fallbacks = [*self._recovery.events, *downgrades]
        for fallback in fallbacks:
            if fallback not in report.fallbacks:
                log.warning("%s", fallback)
        if str(report) != before or len(fallbacks) < len(report.fallbacks):
            log.info("%s runs with %s", self._source.name, report)
        report.fallbacks, report.passed_over = fallbacks, list(self._backends.passed_over.values())
        report.state, report.fault = DEGRADED if downgrades else RUNNING, ""
        self._retrier.follow(session)

    def abandon(self, error: Exception) -> None:
        self.report.state, self.report.fault = STOPPED, str(error)
        if isinstance(error, HangError):
            crashes.keep_own_markers()
        self.background.close()

    def close(self) -> None:
        self.background.close()
        self._release()

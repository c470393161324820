"""The frame formats that a device has met. Each is checked on its first frame."""

import time
from collections.abc import Callable
from typing import Any

import numpy as np

from ..backends import Arena
from ..errors import FrameError, TooLargeError
from ..frames import Frame, FrameFormat
from ..settings import Settings
from .checks.inspector import Finding, Inspector, Observer
from .checks.ladder import Outcome, describe
from .checks.reference import Reference
from .faults.verdicts import Verdict
from .plan.choices import Choice
from .plan.intake import Intake
from .plan.program import POISON, Program
from .plan.target import Target
from .report import Fallback

_KEPT_FORMATS = 4
Upload = tuple[Callable[[], float], list[Any]]


class Intakes:
    """A format that the device cannot convert is converted on the CPU; the network stays."""

    def __init__(
        self,
        target: Target,
        program: Program,
        reference: Reference,
        inspector: Inspector,
        verdict: Verdict,
        settings: Settings,
    ) -> None:
        self._target, self._program, self._reference = target, program, reference
        self._inspector, self._verdict, self._settings = inspector, verdict, settings
        self._known: dict[FrameFormat, Intake | None] = {}  # the most recent last
        self.on_cpu: dict[str, Fallback] = {}  # by encoding

    def upload(self, frame: Frame) -> Upload | None:
        """None unless the upload can run beside the frame before."""
        if frame.format not in self._known:
            return None
        intake = self._known[frame.format] = self._known.pop(frame.format)
        return intake.upload(frame) if intake else None

    def upload_now(self, frame: Frame) -> Upload:
        if frame.format not in self._known:
            self.admit(frame)
        if uploaded := self.upload(frame):
            return uploaded
        started = time.perf_counter()
        self._program.write(self._reference.inputs_for(frame))
        seconds = time.perf_counter() - started
        return lambda: seconds, []

    def admit(self, frame: Frame, observer: Observer | None = None) -> None:
        while len(self._known) >= _KEPT_FORMATS + len(self._settings.cameras):
            if oldest := self._known.pop(next(iter(self._known))):
                oldest.arena.release()
        choices, what = self._verdict.choices, f"Preprocessing of {frame.format}"
        start = choices.preprocessing
        try:
            outcome = self._inspector.step(what, lambda choice: self._try(frame, choice), start)
        except TooLargeError as error:
            outcome = Outcome(None, str(error))
        self._target.device.status()  # failed attempts are not the next frame's
        if observer:
            cure = describe(start, outcome.choice) if outcome.choice else ""
            observer(Finding("Preprocessing", "", outcome.fault, cure))
        if outcome.choice:
            choices.preprocessing = outcome.choice
            return
        self._inspector.check_basics()  # a device that is lost needs more than this
        self._target.device.status()
        if not self._settings.allow_fallback:
            remedy = "Set allow_fallback to convert such frames on the CPU."
            raise FrameError(f"{what} fails on this device. {outcome.fault} {remedy}")
        self._known[frame.format] = None
        action = "The CPU converts such frames; the network stays on the GPU."
        self.on_cpu.setdefault(
            frame.format.encoding, Fallback(f"{what} failed. {outcome.fault}", action)
        )

    def _try(self, frame: Frame, choice: Choice) -> None:
        (name,), recipe, device = (
            self._reference.model.inputs,
            self._reference.recipe,
            self._target.device,
        )
        assert recipe
        arena, out = Arena(device), self._program.views[name]
        try:
            intake = Intake(self._target, arena, frame.format, recipe, out, choice.group)
            for storage in (out.storage, intake.halfway):
                device.write(storage, np.full(4 * storage.size, POISON, np.float32))
            arrived, launches = intake.upload(frame)
            arrived()
            device.launch(launches)
            self._reference.check_conversion(frame, {name: self._program.read(name)})
        except BaseException:
            arena.release()
            raise
        if tried := self._known.get(frame.format):
            tried.arena.release()
        self._known[frame.format] = intake

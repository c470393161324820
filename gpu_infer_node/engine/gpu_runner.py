"""A model on one GL or CL device, checked against the reference before it is used."""

import time
from collections import deque
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..backends import DeviceInfo, open_device
from ..errors import DeviceError
from ..frames import Frame, FrameFormat, Preprocessing, on_cpu
from ..graph import Model
from ..graph.importer import import_graph
from ..graph.runtime import Session
from ..settings import Settings
from .compare import compare
from .intake import Intake
from .probe import probe_frame, probe_inputs
from .program import Program, default_blocking
from .report import Report
from .runner import Inference, Runner, Tensors

_KEPT_FORMATS = 4
_LINGER_SHARE = 0.8  # of the quickest recent frame
_MAX_LEVELS_OFF = 2.5  # OpenCV's own builds differ by a level or two


@dataclass
class _Ticket:
    frame: Frame
    intake: Intake
    arrived: Callable[[], float]
    launches: list[Any]
    upload_seconds: float = 0.0
    started: float = 0.0
    finished: float = 0.0


class GpuRunner(Runner):
    def __init__(
        self, model: Model, recipe: Preprocessing | None, info: DeviceInfo, settings: Settings
    ) -> None:
        graph = import_graph(model)
        cap = settings.max_work_group_size or info.max_group
        self._recipe, self._blocking = recipe, default_blocking(info)
        self._intakes: dict[FrameFormat, Intake] = {}
        self._recent_seconds: deque[float] = deque(maxlen=8)
        self.report = Report(info.backend, str(info), settings.precision, info.software, 1.0)
        self.device = open_device(replace(info, max_group=min(info.max_group, cap)))
        try:
            self.program = Program(self.device, graph, settings.precision, self._blocking)
            self._verify(model)
        except BaseException:
            self.close()
            raise

    def _verify(self, model: Model) -> None:
        inputs = probe_inputs(model.inputs, self._recipe)
        expected = Session(model.proto, model.name).run(inputs)
        self.program.poison()
        if self._recipe:
            ticket = self.upload(probe_frame(self._recipe))
            self._check_conversion(ticket, launch=True)
        for name, actual in self.run(inputs).items():
            difference = compare(actual, expected[name], self.report.precision)
            if not difference.acceptable:
                raise DeviceError(f"The output '{name}' is wrong: {difference}.")

    def _check_conversion(self, ticket: _Ticket, launch: bool = False) -> None:
        """Each frame format has kernels and tables of its own, so its first frame is checked."""
        assert self._recipe
        if launch:
            ticket.arrived()
            self.device.launch(ticket.launches)
        error = self.program.read(self.program.inputs[0]) - on_cpu.to_tensor(
            ticket.frame, self._recipe
        )
        levels = np.abs(error / self._recipe.gain[:, None, None]).max()
        if not levels <= _MAX_LEVELS_OFF:
            raise DeviceError(
                f"Converting {ticket.frame.format} is wrong by {levels:.0f} grey levels."
            )
        ticket.intake.verified = True

    def run(self, inputs: Mapping[str, np.ndarray]) -> Tensors:
        return self.program.run(inputs)

    def upload(self, frame: Frame) -> _Ticket:
        intake = self._intake(frame.format)
        return _Ticket(frame, intake, *intake.upload(frame))

    def _intake(self, form: FrameFormat) -> Intake:
        assert self._recipe
        target = self.program.views[self.program.inputs[0]]
        intake = self._intakes.pop(form, None) or Intake(
            self.device, form, self._recipe, target, self._blocking.group
        )
        self._intakes[form] = intake  # now the most recent
        if len(self._intakes) > _KEPT_FORMATS:
            self._intakes.pop(next(iter(self._intakes))).release()
        return intake

    def launch(self, ticket: _Ticket) -> None:
        ticket.upload_seconds = ticket.arrived()
        ticket.started = time.perf_counter()
        self.device.launch(ticket.launches + self.program.launches)

    def linger(self, ticket: _Ticket) -> None:
        if self._recent_seconds:
            until = ticket.started + _LINGER_SHARE * min(self._recent_seconds)
            if self.device.wait(until - time.perf_counter()):
                ticket.finished = time.perf_counter()

    def collect(self, ticket: _Ticket) -> Inference:
        self.device.wait()
        waited = time.perf_counter()
        seconds = (ticket.finished or waited) - ticket.started
        self._recent_seconds.append(seconds)
        outputs = self.program.read_outputs()
        timing = {
            "upload_ms": 1000 * ticket.upload_seconds,
            "inference_ms": 1000 * seconds,
            "download_ms": 1000 * (time.perf_counter() - waited),
        }
        if not ticket.intake.verified:
            self._check_conversion(ticket)
        return Inference(ticket.frame, outputs, timing)

    def close(self) -> None:
        self.device.close()

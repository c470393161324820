"""A model on one GL or CL device, checked against the reference before it is used."""

import time
from collections import deque
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..backends import Arena, DeviceInfo, open_device
from ..errors import DeviceError, TooLargeError
from ..frames import Frame
from ..graph import Graph
from ..graph.partition import partition
from ..settings import Settings
from .checks.compare import LIVE, NETWORK, Limits
from .checks.inspector import Inspector, Observer
from .checks.probe import probe_frame, probe_inputs
from .checks.reference import Reference, Sample
from .faults.verdicts import Verdict
from .faults.watchdog import Watchdog
from .intakes import Intakes
from .plan.choices import Choice
from .plan.network import Network, Trace
from .plan.program import Program
from .plan.target import Target, default_blocking
from .runner import Inference, Runner, Tensors
from .tuning.results import signature

_LINGER_SHARE = 0.8  # of the quickest recent frame
_SLOW_FRAME_FACTOR = 10  # a model this many times slower than at its load counts as hung


@dataclass
class _Ticket:
    frame: Frame
    uploaded: tuple[Callable[[], float], list[Any]] | None
    upload_seconds: float = 0.0
    started: float = 0.0
    finished: float = 0.0


@dataclass(frozen=True)
class Scrutiny:
    """How closely a load looks."""

    by_layer: bool = True  # even if the whole network is right
    inputs: Tensors | None = None  # to check on, besides the probe
    observer: Observer | None = None


class GpuRunner(Runner):
    """Starts from the verdict's choices, and writes there the steps that it has to take."""

    last: Trace

    def __init__(
        self,
        reference: Reference,
        info: DeviceInfo,
        settings: Settings,
        verdict: Verdict,
        scrutiny: Scrutiny,
        watchdog: Watchdog,
        tuned: Mapping[str, Choice],
    ) -> None:
        parts = partition(reference.model)
        reference.judge_only(parts.gpu_model)
        graph, self.gpu_share, self.cpu_ops = parts.graph, parts.gpu_share, parts.cpu_ops
        self.graph, named = graph, {node.output: signature(graph, node) for node in graph.nodes}
        tuned = {} if verdict.choices.usual.simple else tuned
        verdict.choices.tuned = {name: tuned[like] for name, like in named.items() if like in tuned}
        self.network = Network(parts, list(reference.model.outputs))
        self.info, self.verdict, self._reference = info, verdict, reference
        self._recent_seconds: deque[float] = deque(maxlen=8)
        with watchdog.watching(f"opening {info.name}"):
            self._device = watchdog.guard(open_device(info))
        try:
            self.target = Target(self._device, default_blocking(info), settings.max_dispatch_ms)
            self._arena = Arena(self._device)
            inspector = Inspector(self.target, reference, verdict, scrutiny.observer)
            self._trial_seconds = 0.0
            self._build(graph, inspector, scrutiny)
            watchdog.seconds = max(settings.hang_timeout, _SLOW_FRAME_FACTOR * self._trial_seconds)
            self.intakes = Intakes(
                self.target, self.program, reference, inspector, verdict, settings
            )
            if reference.recipe:
                self.intakes.admit(probe_frame(reference.recipe), scrutiny.observer)
        except BaseException:
            self.close()
            raise

    @property
    def precision(self) -> str:
        return self.verdict.choices.usual.precision

    def _build(self, graph: Graph, inspector: Inspector, scrutiny: Scrutiny) -> None:
        probe = probe_inputs(self._reference.model.inputs, self._reference.recipe)
        cases = [(probe, NETWORK), *([(scrutiny.inputs, LIVE)] if scrutiny.inputs else [])]
        inspector.check_basics()
        steps = len(self.verdict.steps)
        # Even if every layer is to be checked, this comes first: it compiles them all at once.
        fault = self._try_whole(graph, cases)
        if fault or scrutiny.by_layer:
            for inputs, _ in cases[-1:] if scrutiny.observer else cases:
                inspector.check_layers(graph, inputs)
        if fault or len(self.verdict.steps) > steps:
            fault = self._try_whole(graph, cases)
        if fault and self.precision == "fp16":
            inspector.leave_fp16(f"Each layer is right, but their errors add up. {fault}")
            self._build(graph, inspector, Scrutiny(False, scrutiny.inputs))
        elif fault and self.verdict.choices.joins:
            self.verdict.choices.joins = False
            self.verdict.note("Joining tensors in place", fault, "copies for concats")
            self._build(graph, inspector, Scrutiny(False, scrutiny.inputs))
        elif fault:
            raise DeviceError(f"Each layer is right alone, but not all together. {fault}")

    def _try_whole(self, graph: Graph, cases: list[tuple[Tensors, dict[str, Limits]]]) -> str:
        """Build the program, and say what is wrong with it."""
        self._arena.release()
        try:
            self.program = Program(self.target, self._arena, graph, self.verdict.choices)
            for inputs, limits in cases:
                self.last = self.network.run(self.program, inputs, trial=True)
                self.program.check_status()
                self._reference.check(self.sample(None), limits[self.precision])
            # Once more as frames run: back to back, with nothing left to compile.
            started = time.perf_counter()
            self.run(inputs)
            self._trial_seconds = time.perf_counter() - started
            self.program.check_status()
            self._reference.check(self.sample(None), limits[self.precision])
        except TooLargeError:
            raise
        except DeviceError as error:
            self._arena.release()
            return str(error)
        return ""

    def run(self, inputs: Mapping[str, np.ndarray]) -> Tensors:
        self.last = self.network.run(self.program, inputs)
        return self.last.outputs

    def sample(self, frame: Frame | None) -> Sample:
        """The last run, for the reference to judge."""
        converted = {
            name: self.program.read(name) for name in self._reference.model.inputs if frame
        }
        return Sample(frame, self.last.fed | converted, self.last.produced)

    def upload(self, frame: Frame) -> _Ticket:
        """A frame of a new format waits for `launch`, when the device is free to check it."""
        return _Ticket(frame, self.intakes.upload(frame))

    def launch(self, ticket: _Ticket) -> None:
        arrived, launches = ticket.uploaded or self.intakes.upload_now(ticket.frame)
        ticket.upload_seconds = arrived()
        ticket.started = time.perf_counter()
        self._device.launch(launches + self.program.stage(0))

    def linger(self, ticket: _Ticket) -> None:
        if self._recent_seconds:
            until = ticket.started + _LINGER_SHARE * min(self._recent_seconds)
            if self._device.wait(until - time.perf_counter()):
                ticket.finished = time.perf_counter()

    def collect(self, ticket: _Ticket) -> Inference:
        self._device.wait()
        waited = time.perf_counter()
        seconds = (ticket.finished or waited) - ticket.started
        self._recent_seconds.append(seconds)
        self.last = self.network.finish(self.program, {}, self._device.launch)
        rest = time.perf_counter() - waited
        timing = {
            "upload_ms": 1000 * ticket.upload_seconds,
            "inference_ms": 1000 * (seconds + self.last.later_seconds),
            "download_ms": 1000 * (rest - self.last.later_seconds),
        }
        return Inference(ticket.frame, self.last.outputs, timing)

    def close(self) -> None:
        with suppress(DeviceError):
            self._device.close()

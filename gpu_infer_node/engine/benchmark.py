"""Timing with the contestants interleaved, so that a noisy machine slows them alike."""

import logging
import time
from collections.abc import Mapping
from contextlib import ExitStack
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..errors import GpuInferError, StoppedError
from .checks.probe import probe_inputs
from .engine import Engine
from .selection import configure

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Result:
    backend: str
    device: str
    software: bool
    precision: str
    median_ms: float
    p99_ms: float
    ratio_to_cpu: float
    cpu_percent: float  # of one core, while running
    first_result_s: float  # loading and verification included


class _Contestant:
    def __init__(self, model: str, settings: Mapping[str, Any]) -> None:
        started = time.perf_counter()
        self.engine = Engine(model, **settings)
        self._inputs = probe_inputs(self.engine.inputs, None)
        self.engine.run(self._inputs)
        self._first_seconds = time.perf_counter() - started
        self.seconds: list[float] = []
        self._cpu_seconds = 0.0

    def take_turn(self) -> None:
        self.engine.run(self._inputs)  # the one before has emptied the CPU's caches
        started, cpu = time.perf_counter(), time.process_time()
        self.engine.run(self._inputs)
        self.seconds.append(time.perf_counter() - started)
        self._cpu_seconds += time.process_time() - cpu

    def result(self, cpu: "_Contestant") -> Result:
        report = self.engine.report
        median, p99 = np.percentile(self.seconds, (50, 99)).tolist()
        return Result(
            report.backend,
            report.device,
            report.software,
            report.precision,
            median_ms=1000 * median,
            p99_ms=1000 * p99,
            ratio_to_cpu=median / float(np.median(cpu.seconds)),
            cpu_percent=100 * self._cpu_seconds / sum(self.seconds),
            first_result_s=self._first_seconds,
        )


def benchmark(model: str, chosen: Mapping[str, Any], runs: int) -> list[Result]:
    """The named backend, or else each that the board file allows, and always cpu."""
    settings = configure(chosen)
    chosen = {"audit_period": 0, **chosen, "board": settings.board}
    gpus = settings.backend_order if settings.backend == "auto" else (settings.backend,)
    contestants = []
    with ExitStack() as engines:
        for backend in dict.fromkeys(["cpu", *gpus]):
            try:
                contestant = _Contestant(
                    model, {**chosen, "backend": backend, "allow_fallback": False}
                )
            except GpuInferError as error:
                if backend in ("cpu", settings.backend) or isinstance(error, StoppedError):
                    raise
                log.warning("Leaving out %s", error)
            else:
                engines.enter_context(contestant.engine)
                contestants.append(contestant)
        for _ in range(runs):
            for contestant in contestants:
                contestant.take_turn()
        return [contestant.result(contestants[0]) for contestant in contestants]

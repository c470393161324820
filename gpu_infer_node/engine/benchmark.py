"""Timing with the contestants interleaved, so that a noisy machine slows them alike."""

import logging
import time
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass, replace

import cv2
import numpy as np

from ..compiler.source import ModelSource
from ..errors import GpuInferError, StoppedError
from ..frames import Frame
from ..settings import Settings
from ..verification.probe import probe_inputs, probe_picture
from .engine import Engine
from .profile import LayerTime, profile
from .selection import gpu_backends

Reader = Callable[[], ModelSource]
_BURST = 6  # frames in a row, for a frame rate

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Result:
    backend: str
    device: str
    software: bool
    precision: str
    tuned_layers: int
    median_ms: float
    p99_ms: float
    ratio_to_cpu: float
    synchronous_fps: float | None  # None for a model that takes no frames
    pipelined_fps: float | None
    cpu_percent: float  # of one core, while running
    device_mb: float | None  # None on cpu
    first_result_s: float  # loading and verification included
    layers: list[LayerTime] | None


def camera_frame(picture: np.ndarray) -> Frame:
    """A BGR picture as YUYV, which a USB camera sends."""
    height, width, _ = picture.shape
    yuv = cv2.cvtColor(picture, cv2.COLOR_BGR2YUV)
    chroma = yuv[:, ::2, 1:].reshape(height, width)
    return Frame(np.dstack([yuv[..., 0], chroma]), width, height, "yuyv")


def device_megabytes(engine: Engine) -> float | None:
    return engine.on_device(lambda runner: sum(runner.device.held.values()) / 1e6)


class _Contestant:
    def __init__(self, read: Reader, settings: Settings, engines: ExitStack) -> None:
        started = time.perf_counter()
        source = read()
        self._engine = engines.enter_context(Engine.of(source, settings))
        self._inputs = probe_inputs(source.outline.inputs, source.recipe)
        self._engine.run(self._inputs)
        self._first_seconds = time.perf_counter() - started
        self._frame = camera_frame(probe_picture(1280, 720)) if source.recipe else None
        self.seconds: list[float] = []
        self._cpu_seconds = 0.0
        self._rates: dict[bool, list[float]] = {False: [], True: []}  # by whether pipelined

    def run_network(self) -> None:
        self._engine.run(self._inputs)  # the one before has emptied the CPU's caches
        started, cpu = time.perf_counter(), time.process_time()
        self._engine.run(self._inputs)
        self.seconds.append(time.perf_counter() - started)
        self._cpu_seconds += time.process_time() - cpu

    def run_frames(self) -> None:
        if not (frame := self._frame):
            return
        self._engine.infer(frame)
        for pipelined, rates in self._rates.items():
            started = time.perf_counter()
            futures = (self._engine.submit(lambda: frame) for _ in range(_BURST))
            for future in list(futures) if pipelined else futures:
                future.result()
            rates.append(_BURST / (time.perf_counter() - started))

    def result(self, cpu: "_Contestant", by_layer: bool) -> Result:
        engine, report, runs = self._engine, self._engine.report, len(self.seconds)
        median, p99 = np.percentile(self.seconds, (50, 99)).tolist()
        alone, together = (float(np.median(r)) if r else None for r in self._rates.values())
        return Result(
            report.backend,
            report.device,
            report.software,
            report.precision,
            report.tuned_layers,
            median_ms=1000 * median,
            p99_ms=1000 * p99,
            ratio_to_cpu=median / float(np.median(cpu.seconds)),
            synchronous_fps=alone,
            pipelined_fps=together,
            cpu_percent=100 * self._cpu_seconds / sum(self.seconds),
            device_mb=device_megabytes(engine),
            first_result_s=self._first_seconds,
            layers=engine.on_device(lambda gpu: profile(gpu, self._inputs, runs))
            if by_layer
            else None,
        )


def benchmark(read: Reader, settings: Settings, runs: int, by_layer: bool) -> list[Result]:
    """The named backend, or else each that the board file allows, and always cpu."""
    contestants = []
    with ExitStack() as engines:
        for backend in ["cpu", *gpu_backends(settings, with_fallbacks=False)]:
            own = replace(settings, backend=backend, allow_fallback=False)
            try:
                contestants.append(_Contestant(read, own, engines))
            except GpuInferError as error:
                if backend in ("cpu", settings.backend) or isinstance(error, StoppedError):
                    raise
                log.warning("Leaving out %s", error)
        for run in range(runs):
            for contestant in contestants:
                contestant.run_network()
                if run % _BURST == 0:
                    contestant.run_frames()
        return [contestant.result(contestants[0], by_layer) for contestant in contestants]

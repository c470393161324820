"""ONNX Runtime's time for a network, taken in turns with a figure that is compared with it."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from statistics import median

import numpy as np

from gpu_infer_node.backends.cpu import Session
from gpu_infer_node.compiler.reading import read_model

_TURNS, _RUNS = 11, 30


@dataclass(frozen=True)
class Relative:
    ms: float
    ratio: float

    def __add__(self, other: "Relative") -> "Relative":
        return Relative(self.ms + other.ms, self.ratio + other.ratio)

    def __str__(self) -> str:
        return f"{self.ms:.1f} ms ({self.ratio:.2f}x ONNX Runtime's network)"


class Baseline:
    def __init__(self, model: str) -> None:
        source = read_model(Path(model))
        self._session = Session(source.onnx.read(), model, optimise=True)
        self._feed = {k: np.ones(v.shape, v.dtype) for k, v in source.outline.inputs.items()}

    def against(self, measure_ms: Callable[[], float]) -> Relative:
        turns = [(measure_ms(), median(self._ms() for _ in range(_RUNS))) for _ in range(_TURNS)]
        ours, theirs = map(median, zip(*turns, strict=True))
        return Relative(ours, ours / theirs)

    def _ms(self) -> float:
        started = time.perf_counter()
        self._session.run(self._feed)
        return 1000 * (time.perf_counter() - started)

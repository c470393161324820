"""The public engine: arrays in and out, or frames in and arrays out."""

import weakref
from collections.abc import Callable, Mapping
from concurrent.futures import Future
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from .. import zoo
from ..errors import GpuInferError
from ..frames import Frame, Preprocessing
from ..graph import Model
from ..settings import Settings
from .gpu_runner import GpuRunner
from .pipeline import Pipeline
from .report import Report
from .runner import Inference, Tensors
from .selection import configure
from .supervisor import Supervisor

T = TypeVar("T")


class Engine:
    """Runs an ONNX model. Keywords are the settings; it may be called from any thread."""

    def __init__(self, model: str | Path, **settings: Any) -> None:
        chosen = configure({**settings, "model": model})
        self._start(Model.read(zoo.locate(chosen.model), chosen.input_size), None, chosen)

    @classmethod
    def for_frames(cls, model: Model, recipe: Preprocessing | None, settings: Settings) -> "Engine":
        engine = cls.__new__(cls)
        engine._start(model, recipe, settings)
        return engine

    def _start(self, model: Model, recipe: Preprocessing | None, settings: Settings) -> None:
        self.inputs, self._halves = model.inputs, model.halves
        self._pipeline = Pipeline(
            partial(Supervisor, model, recipe, settings), settings.hang_timeout
        )
        self.report: Report = self._pipeline.runner.report  # kept up to date
        weakref.finalize(self, self._pipeline.close)

    def run(self, inputs: Mapping[str, np.ndarray]) -> Tensors:
        """Arrays by name, in and out, as the ONNX file has them."""
        if not isinstance(inputs, Mapping) or inputs.keys() != self.inputs.keys():
            raise GpuInferError(f"Give the inputs as a dict with the keys {list(self.inputs)}.")
        checked = {name: self._checked(name, value) for name, value in inputs.items()}
        outputs = self._pipeline.call(lambda: self._pipeline.runner.run(checked))
        return outputs | {
            name: outputs[name].astype(np.float16) for name in self._halves & outputs.keys()
        }

    def _checked(self, name: str, value: np.ndarray) -> np.ndarray:
        try:
            array, declared = np.asarray(value), self.inputs[name]
        except ValueError as error:
            raise GpuInferError(f"The input '{name}' is not an array: {error}") from error
        if array.shape != declared.shape or not np.can_cast(
            array.dtype, declared.dtype, "same_kind"
        ):
            raise GpuInferError(
                f"The input '{name}' must be {declared.dtype} of shape {declared.shape}, "
                f"not {array.dtype} of shape {array.shape}. "
                "A size that the file leaves open is set by input_size."
            )
        array = array.astype(declared.dtype, copy=False)
        if array.dtype.kind == "f" and not np.isfinite(array).all():
            raise GpuInferError(f"The input '{name}' has NaN or infinity in it.")
        return array

    def submit(self, frame: Callable[[], Frame]) -> "Future[Inference]":
        """Queue a frame without waiting. Cancel the future to drop a frame that has not begun."""
        return self._pipeline.submit(frame)

    def on_device(self, work: Callable[[GpuRunner], T]) -> T | None:
        """For measuring: runs on the device's thread. None on the `cpu` backend."""
        supervisor = self._pipeline.runner
        return self._pipeline.call(lambda: work(supervisor.gpu) if supervisor.gpu else None)

    def close(self) -> None:
        self._pipeline.close()

    def __enter__(self) -> "Engine":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

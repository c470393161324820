"""The public engine: arrays in and out, or frames in and arrays out."""

import weakref
from collections.abc import Callable, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from .. import zoo
from ..compiler.graph import Tensors
from ..compiler.reading import read_model
from ..compiler.source import ModelSource
from ..errors import GpuInferError
from ..frames import Frame
from ..runtime.device_thread import DeviceThread, Source
from ..runtime.gpu_runner import GpuRunner
from ..runtime.runner import Inference
from ..settings import Settings
from .futures import FrameFuture
from .report import Report
from .selection import configure
from .supervisor import Supervisor

T = TypeVar("T")


class Engine:
    """Runs an ONNX model. Keywords are the settings; it may be called from any thread."""

    def __init__(self, model: str | Path, **settings: Any) -> None:
        chosen = configure({**settings, "model": model})
        self._start(read_model(zoo.locate(chosen.model), chosen.input_size), chosen)

    @classmethod
    def of(cls, source: ModelSource, settings: Settings) -> "Engine":
        engine = cls.__new__(cls)
        engine._start(source, settings)
        return engine

    def _start(self, source: ModelSource, settings: Settings) -> None:
        self.inputs, self._halves = source.outline.inputs, set(source.outline.halves)
        self._thread = thread = DeviceThread(settings.hang_timeout)
        self._supervisor = thread.stages = Supervisor(source, settings, thread)
        self._callbacks = ThreadPoolExecutor(1, "gpu_infer callbacks")
        self.report: Report = self._supervisor.report  # kept up to date
        try:
            thread.call(self._supervisor.load)
        except BaseException as error:
            _close(self._supervisor, thread, wait=isinstance(error, Exception))
            raise
        weakref.finalize(self, _close, self._supervisor, thread)

    def run(self, inputs: Mapping[str, np.ndarray]) -> Tensors:
        """Arrays by name, in and out, as the ONNX file has them."""
        if not isinstance(inputs, Mapping) or inputs.keys() != self.inputs.keys():
            raise GpuInferError(f"Give the inputs as a dict with the keys {list(self.inputs)}.")
        checked = {name: self._checked(name, value) for name, value in inputs.items()}
        outputs = self._thread.infer(checked).outputs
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

    def infer(self, frame: Frame) -> Inference:
        return self._thread.infer(frame)

    def submit(self, frame: Callable[[], Frame]) -> "Future[Inference]":
        """Queue a frame without waiting. Cancel the future to drop a frame that has not begun.

        `frame` is called on the device's thread when its turn comes, so it must not block.
        """
        future = FrameFuture(frame, self._callbacks)
        self._thread.submit(future.take, future.deliver)
        return future

    def enqueue(self, frame: Source, deliver: Callable[[Inference | Exception], None]) -> None:
        """As `submit`, with one thread fewer: `deliver` runs on the device's, and must be quick."""
        self._thread.submit(frame, deliver)

    def on_device(self, work: Callable[[GpuRunner], T]) -> T | None:
        """For measuring: runs on the device's thread. None on the `cpu` backend."""
        supervisor = self._supervisor
        return self._thread.call(lambda: work(s.runner) if (s := supervisor.session) else None)

    def close(self) -> None:
        _close(self._supervisor, self._thread)
        self._callbacks.shutdown(wait=False)

    def __enter__(self) -> "Engine":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def _close(supervisor: Supervisor, thread: DeviceThread, wait: bool = True) -> None:
    if thread.is_ours:
        supervisor.background.close()  # first, as the device's thread may be waiting for a child
        thread.close(wait)

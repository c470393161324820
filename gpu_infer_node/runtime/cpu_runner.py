"""The `cpu` backend: ONNX Runtime, fed by OpenCV."""

import time

from ..backends import Status
from ..backends.cpu import Session
from ..compiler.source import ModelSource
from ..frames import Frame, on_cpu
from .runner import Inference, Runner


class CpuRunner(Runner):
    def __init__(self, source: ModelSource) -> None:
        self._session = Session(source.onnx.read(), source.name, optimise=True)
        self._outline, self._recipe = source.outline, source.recipe

    def start(self, inference: Inference) -> None:
        """All the work is here, so that the next frame is chosen only once the CPU is free."""
        inference.dispatched, given = time.perf_counter(), inference.given
        if isinstance(given, Frame):
            assert self._recipe
            given = dict.fromkeys(self._outline.inputs, on_cpu.to_tensor(given, self._recipe))
        outputs = self._session.run(given)
        inference.outputs = {name: outputs[name] for name in self._outline.outputs}
        spent = 1000 * (time.perf_counter() - inference.dispatched)
        inference.timing = dict(upload_ms=0.0, inference_ms=spent, download_ms=0.0)

    def finish(self, inference: Inference) -> None:
        inference.status = Status()

    def close(self) -> None:
        del self._session

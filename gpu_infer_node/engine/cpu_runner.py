"""The `cpu` backend: ONNX Runtime, fed by OpenCV."""

import time
from collections.abc import Mapping

import numpy as np

from ..frames import Frame, Preprocessing, on_cpu
from ..graph import Model
from ..graph.runtime import Session
from .runner import Inference, Runner, Tensors


class CpuRunner(Runner):
    def __init__(self, model: Model, recipe: Preprocessing | None) -> None:
        self._session = Session(model.proto, model.name, optimise=True)
        self._inputs, self._recipe = model.inputs, recipe
        self.ops = sorted({node.op_type for node in model.proto.graph.node})

    def run(self, inputs: Mapping[str, np.ndarray]) -> Tensors:
        return self._session.run(inputs)

    def upload(self, frame: Frame) -> Frame:
        return frame

    def launch(self, ticket: Frame) -> None:
        """All the work is here, so that the next frame is chosen only once the CPU is free."""
        assert self._recipe
        started = time.perf_counter()
        image = on_cpu.to_tensor(ticket, self._recipe)
        outputs = self.run(
            {name: image.astype(to.dtype, copy=False) for name, to in self._inputs.items()}
        )
        spent = 1000 * (time.perf_counter() - started)
        timing = dict(upload_ms=0.0, inference_ms=spent, download_ms=0.0)
        self._inference = Inference(ticket, outputs, timing)

    def linger(self, ticket: Frame) -> None:
        pass

    def collect(self, ticket: Frame) -> Inference:
        return self._inference

    def close(self) -> None:
        del self._session

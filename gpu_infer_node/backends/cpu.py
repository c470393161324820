"""ONNX Runtime: the reference, the `cpu` backend and the constant folder. Imported only here."""

import os
from collections.abc import Mapping

import numpy as np

from ..errors import GpuInferError

os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # ONNX Runtime reads this once, as it is imported


class Session:
    """`name` is for messages. Without `optimise`, the graph runs exactly as written."""

    def __init__(self, model: bytes, name: str, *, optimise: bool = False) -> None:
        import onnxruntime  # a model that runs wholly on the GPU never needs it

        self._name = name
        options = onnxruntime.SessionOptions()
        options.log_severity_level = 4
        # Idle workers would otherwise spin, and take the CPU from the rest of the robot.
        options.add_session_config_entry("session.force_spinning_stop", "1")
        if not optimise:
            options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
            options.enable_cpu_mem_arena = False
            options.intra_op_num_threads = 1
        try:
            self._session = onnxruntime.InferenceSession(
                model, options, providers=["CPUExecutionProvider"]
            )
        except Exception as error:  # its exceptions share no narrower base
            raise self._failure(error) from error
        self._inputs = [declared.name for declared in self._session.get_inputs()]
        self._outputs = [output.name for output in self._session.get_outputs()]

    def run(self, inputs: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
        """Takes from `inputs` those that it needs."""
        feed = {name: inputs[name] for name in self._inputs}
        try:
            return dict(zip(self._outputs, self._session.run(None, feed), strict=True))
        except Exception as error:
            raise self._failure(error) from error

    def _failure(self, error: Exception) -> GpuInferError:
        remedy = "export it again, or upgrade onnxruntime"
        return GpuInferError(f"ONNX Runtime cannot run {self._name}: {remedy}. ({error})")

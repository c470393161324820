"""ONNX Runtime: the reference, the `cpu` backend and the constant folder. Imported only here."""

import os
from collections.abc import Mapping
from typing import Any

import numpy as np
import onnx

from ..errors import GpuInferError
from .graph import Node

os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # read once, during the import
import onnxruntime


class Session:
    """`name` is for messages. Without `optimise`, the graph runs exactly as written."""

    def __init__(self, model: onnx.ModelProto, name: str, *, optimise: bool = False) -> None:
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
                model.SerializeToString(), options, providers=["CPUExecutionProvider"]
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


def evaluate(node: Node, inputs: list[Any], opset: int) -> list[np.ndarray]:
    """One node's outputs for these inputs, of which an absent one is None."""
    names = [f"in{place}" if value is not None else "" for place, value in enumerate(inputs)]
    feed = {name: value for name, value in zip(names, inputs, strict=True) if name}
    results = [f"out{place}" for place in range(len(node.outputs))]
    make = onnx.helper
    graph = make.make_graph(
        [make.make_node(node.op, names, results, **node.attributes)],
        node.op,
        [
            make.make_tensor_value_info(name, make.np_dtype_to_tensor_dtype(value.dtype), None)
            for name, value in feed.items()
        ],
        [make.make_empty_tensor_value_info(name) for name in results],
    )
    model = make.make_model(graph, opset_imports=[make.make_opsetid("", opset)], ir_version=7)
    return list(Session(model, f"the {node.op} that makes '{node.output}'").run(feed).values())

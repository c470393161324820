"""Runs the ONNX standard's float node tests for the operators in the table, and records the counts.

A case counts only if it ran wholly on our kernels and is within the standard's own tolerance. A
case's parameters (weights, shapes, axes) become constants, as they are in an exported model.
"""

import json
import sys
import tempfile
import warnings
from collections import Counter, defaultdict
from pathlib import Path

import numpy as np
import onnx
from onnx.backend.test.loader import load_model_tests

from gpu_infer_node import Engine, GpuInferError
from gpu_infer_node.graph.lowering import LOWERINGS, OPERATORS

RESULTS = Path(__file__).parents[1] / "docs" / "onnx_node_tests.json"
TAKE_SEVERAL_TENSORS = {
    *OPERATORS["Arithmetic"],
    *OPERATORS["Matrices"],
    "Concat",
    "PRelu",
    "Where",
}


def float_cases():
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        cases = load_model_tests(kind="node")
    for case in cases:
        nodes, (inputs, outputs) = case.model.graph.node, case.data_sets[0]
        arrays = all(isinstance(x, (np.ndarray, np.generic)) for x in (*inputs, *outputs))
        if len(nodes) == 1 and nodes[0].op_type in LOWERINGS and arrays:
            data = inputs[nodes[0].op_type == "Where"]
            if data.dtype == outputs[0].dtype == np.float32:
                yield nodes[0].op_type, case


def prepared(op, case):
    """The model with its parameters as constants, and its remaining inputs."""
    model = onnx.ModelProto()
    model.CopyFrom(case.model)
    feed = {}
    for place, (declared, value) in enumerate(
        zip(case.model.graph.input, case.data_sets[0][0], strict=True)
    ):
        if value.dtype == np.float32 and (place == 0 or op in TAKE_SEVERAL_TENSORS):
            feed[declared.name] = np.asarray(value)
        else:
            model.graph.initializer.append(
                onnx.numpy_helper.from_array(np.asarray(value), declared.name)
            )
            model.graph.input.remove(declared)
    return model, feed


def outcome(op, case, backend, folder):
    model, feed = prepared(op, case)
    onnx.save(model, path := Path(folder, "case.onnx"))
    try:
        with Engine(path, backend="cpu") as engine:
            engine.run(feed)
    except GpuInferError:
        return "not run"  # ONNX Runtime, or any engine here, cannot take this case
    try:
        with Engine(path, backend=backend, board="none", allow_fallback=False) as engine:
            outputs = engine.run(feed)
        if engine.report.cpu_ops:
            return "on the CPU"
        assert not engine.report.fallbacks, engine.report.fallbacks
        for actual, wanted in zip(outputs.values(), case.data_sets[0][1], strict=True):
            np.testing.assert_allclose(actual, wanted, rtol=case.rtol, atol=case.atol, strict=True)
    except (AssertionError, GpuInferError) as error:
        print(f"{case.name} on {backend}: {' '.join(str(error).split())[:300]}")
        return "failed"
    return "passed"


def main():
    counts = defaultdict(lambda: defaultdict(Counter))
    with tempfile.TemporaryDirectory() as folder:
        for op, case in float_cases():
            for backend in ("opencl", "gles"):
                counts[op][backend][outcome(op, case, backend, folder)] += 1
    RESULTS.write_text(
        json.dumps({"onnx": onnx.__version__, "operators": counts}, sort_keys=True) + "\n"
    )
    return any(tally["failed"] for backends in counts.values() for tally in backends.values())


if __name__ == "__main__":
    sys.exit(main())

"""Runs the ONNX standard's float node tests for the operators in the table, and records the counts.

A case counts only if it ran wholly on our kernels and is within the standard's own tolerance. A
case's parameters (weights, shapes, axes) become constants, as they are in an exported model.
"""

import json
import sys
import tempfile
import warnings
from collections import Counter, defaultdict
from contextlib import suppress
from pathlib import Path

import numpy as np
import onnx
import onnx.version_converter
from onnx.backend.test.loader import load_model_tests

from gpu_infer_node import Engine, GpuInferError
from gpu_infer_node.compiler.importer.lowering import LOWERINGS, OPERATORS

RESULTS = Path(__file__).parents[1] / "docs" / "onnx_node_tests.json"
NEWEST_OPSET = 28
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
    with suppress(RuntimeError):  # some cases are newer than any ONNX Runtime release
        if model.opset_import[0].version > NEWEST_OPSET:
            model = onnx.version_converter.convert_version(model, NEWEST_OPSET)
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


def run(path, feed, case, **settings):
    """The report, and what is wrong with the outputs."""
    with Engine(path, **settings) as engine:
        outputs = engine.run(feed)
    try:
        for actual, wanted in zip(outputs.values(), case.data_sets[0][1], strict=True):
            np.testing.assert_allclose(actual, wanted, rtol=case.rtol, atol=case.atol, strict=True)
    except AssertionError as error:
        return engine.report, " ".join(str(error).split())[:300]
    return engine.report, ""


def outcome(op, case, backend, folder):
    model, feed = prepared(op, case)
    onnx.save(model, path := Path(folder, "case.onnx"))
    try:
        _, reference_fault = run(path, feed, case, backend="cpu")
    except GpuInferError:
        return "not run"
    report, fault = run(path, feed, case, backend=backend, board="none")
    if fault and reference_fault:
        return "failed like the reference"
    if fault or report.fallbacks:
        print(f"{case.name} on {backend}: {fault or report.fallbacks}")
        return "failed"
    return "on the CPU" if report.cpu_ops else "passed"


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

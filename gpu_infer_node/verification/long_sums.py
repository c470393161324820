"""ONNX Runtime adds long sums in float32, one term after another, and drifts by up to 1%.

The reference does them in double precision instead.
"""

from collections.abc import Container

import numpy as np
import onnx
from onnx.helper import make_node

_REDUCTIONS = ("ReduceMean", "ReduceSum", "ReduceSumSquare")
_AXES_AS_INPUT = 18  # the opset


def with_exact_sums(
    node: onnx.NodeProto, opset: int, floats: Container[str]
) -> list[onnx.NodeProto]:
    """Nodes that compute the same as this one. `floats` are tensors known to be float32."""
    if node.op_type in _REDUCTIONS and node.input[0] in floats:
        return _in_double(node)
    if node.op_type == "GlobalAveragePool":
        return _mean_of_planes(node.input[0], node.output[0], opset)
    if node.op_type == "InstanceNormalization":  # it is exact enough once the mean is near zero
        mean, centred = f"{node.output[0]}/mean", f"{node.output[0]}/centred"
        subtract = make_node("Sub", [node.input[0], mean], [centred])
        return [*_mean_of_planes(node.input[0], mean, opset), subtract, _rewired(node, centred)]
    return [node]


def _rewired(node: onnx.NodeProto, source: str, result: str = "") -> onnx.NodeProto:
    copy = onnx.NodeProto()
    copy.CopyFrom(node)
    copy.input[0], copy.output[0] = source, result or node.output[0]
    return copy


def _in_double(node: onnx.NodeProto) -> list[onnx.NodeProto]:
    terms, total = f"{node.output[0]}/terms", f"{node.output[0]}/total"
    return [
        make_node("Cast", node.input[:1], [terms], to=onnx.TensorProto.DOUBLE),
        _rewired(node, terms, total),
        make_node("Cast", [total], node.output[:1], to=onnx.TensorProto.FLOAT),
    ]


def _mean_of_planes(source: str, result: str, opset: int) -> list[onnx.NodeProto]:
    sizes, axes, flat, means, like, shape = (f"{result}/{step}" for step in range(6))
    if opset < _AXES_AS_INPUT:
        reduction = make_node("ReduceMean", [flat], [means], axes=[2])
    else:
        reduction = make_node("ReduceMean", [flat, axes], [means])
    return [
        constant(sizes, np.array([0, 0, -1], np.int64)),
        constant(axes, np.array([2], np.int64)),
        make_node("Reshape", [source, sizes], [flat]),
        *_in_double(reduction),
        make_node("GlobalMaxPool", [source], [like]),
        make_node("Shape", [like], [shape]),
        make_node("Reshape", [means, shape], [result]),
    ]


def constant(name: str, value: np.ndarray) -> onnx.NodeProto:
    return make_node("Constant", [], [name], value=onnx.numpy_helper.from_array(value))

"""Refusing a small file that would expand past the machine's memory, before it does."""

import math
from collections.abc import Iterable
from contextlib import suppress

import onnx

from ...errors import GpuInferError
from .model import Model

MAX_OPERATORS = 200_000
MAX_TENSOR_NUMBERS = 2**29  # 2 GiB of float32


def check_expansion(proto: onnx.ModelProto, name: str) -> None:
    """Functions that call each other twice grow exponentially when they are inlined."""
    bodies = {(function.domain, function.name): function.node for function in proto.functions}
    sizes: dict[tuple[str, str], int] = {}

    def size_of(nodes: Iterable[onnx.NodeProto]) -> int:
        total = 0
        for node in nodes:
            if (called := (node.domain, node.op_type)) in bodies and called not in sizes:
                sizes[called] = size_of(bodies[called])
            graphs = (attribute.g for attribute in node.attribute if attribute.HasField("g"))
            total += sizes.get(called, 1) + sum(size_of(graph.node) for graph in graphs)
        return total

    with suppress(RecursionError):  # a function that calls itself has no end
        if size_of(proto.graph.node) <= MAX_OPERATORS:
            return
    raise GpuInferError(
        f"The functions in {name} expand past the limit of {MAX_OPERATORS} operators."
    )


def check_tensor_sizes(model: Model) -> None:
    """As far as shape inference can tell without running anything."""
    graph = model.proto.graph
    shapes = {tensor.name: list(tensor.dims) for tensor in graph.initializer}
    shapes |= {tensor.values.name: list(tensor.dims) for tensor in graph.sparse_initializer}
    # If the model is malformed, ONNX Runtime says so later and more clearly.
    with suppress(onnx.shape_inference.InferenceError, onnx.checker.ValidationError, ValueError):
        inferred = onnx.shape_inference.infer_shapes(model.proto, data_prop=True).graph
        for value in (*inferred.value_info, *inferred.output):
            shapes[value.name] = [size.dim_value or 1 for size in value.type.tensor_type.shape.dim]
    for name, shape in shapes.items():
        if math.prod(shape) > MAX_TENSOR_NUMBERS:
            raise GpuInferError(
                f"The tensor '{name}' in {model.name} has the shape {shape}, over the limit of "
                f"{MAX_TENSOR_NUMBERS} numbers: export the model at a smaller size."
            )

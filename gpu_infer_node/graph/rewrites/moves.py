"""Operators that only move numbers become `Move` nodes.

A Move's `index` has its output's shape. Each entry is a position in the inputs, flattened and
laid end to end. ONNX Runtime finds it, by running the operator on numbered inputs.
"""

import math

import numpy as np

from ..graph import Graph, Node
from ..runtime import evaluate

MOVERS = (
    "Concat",
    "Expand",
    "Flatten",
    "Identity",
    "Reshape",
    "Resize",
    "Slice",
    "Split",
    "Squeeze",
    "Transpose",
    "Unsqueeze",
)
_MAX_NUMBERS = 2**24  # float32 counts exactly this far


def lower_moves(graph: Graph) -> None:
    nodes = []
    for node in graph.nodes:
        sources = node.inputs if node.op == "Concat" else node.inputs[:1]
        if not _only_moves(graph, node, sources):
            nodes.append(node)
            continue
        settings = [graph.constants.get(name) for name in node.inputs[len(sources) :]]
        moved = evaluate(node, [*numbered(graph, sources, np.float32), *settings], graph.opset)
        for output, index in zip(node.outputs, moved, strict=True):
            nodes.append(Node("Move", sources, [output], {"index": index.astype(np.int32)}))
    graph.nodes = nodes


def numbered(graph: Graph, names: list[str], dtype: type = np.int32) -> list[np.ndarray]:
    """Arrays of these tensors' shapes, counting on from one to the next."""
    arrays: list[np.ndarray] = []
    for name in names:
        start, shape = sum(array.size for array in arrays), graph.shapes[name]
        arrays.append(np.arange(start, start + math.prod(shape), dtype=dtype).reshape(shape))
    return arrays


def _only_moves(graph: Graph, node: Node, sources: list[str]) -> bool:
    return (
        node.op in MOVERS
        and node.attributes.get("mode", "nearest") == "nearest"
        and node.attributes.get("coordinate_transformation_mode") != "tf_crop_and_resize"
        and all(name in graph.constants for name in node.inputs[len(sources) :] if name)
        and sum(math.prod(graph.shapes[name]) for name in sources) <= _MAX_NUMBERS
    )

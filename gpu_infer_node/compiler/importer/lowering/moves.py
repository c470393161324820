"""Operators that only move numbers.

ONNX Runtime runs each on numbered inputs, and its result says where every number comes from. So
every attribute and opset means just what it means there.
"""

import math
from typing import Any

import numpy as np

from ...graph import Node
from ...graph.placement import numbered
from ..evaluate import evaluate
from .builder import Builder

# Each with the places of the inputs that hold data. The others must be constants.
_FIRST, _ALL = slice(1), slice(None)
GATHERS = {
    "Concat": _ALL,
    "DepthToSpace": _FIRST,
    "Expand": _FIRST,
    "Gather": _FIRST,
    "GatherElements": _FIRST,
    "GatherND": _FIRST,
    "ScatterND": slice(0, 3, 2),
    "Slice": _FIRST,
    "SpaceToDepth": _FIRST,
    "Split": _FIRST,
    "Tile": _FIRST,
    "Transpose": _FIRST,
    "Where": slice(1, 3),
}
_MAX_NUMBERS = 2**24  # float32 counts exactly this far


def gather(b: Builder, *inputs: str, **attributes: Any) -> list[str]:
    b.require(attributes.get("reduction", "none") == "none", "with a reduction")
    places = range(len(inputs))[GATHERS.get(b.node.op, _FIRST)]
    sources = [inputs[place] for place in places]
    arrays = [None if place in places else b.value(name) for place, name in enumerate(inputs)]
    for place, array in zip(places, _numbered(b, sources), strict=True):
        arrays[place] = array
    sources = [name for name in sources if 0 not in b.shape(name)]
    return [
        b.move(sources, index.astype(np.int32)) for index in evaluate(b.node, arrays, b.graph.opset)
    ]


def reshape(b: Builder, x: str, *parameters: str, **attributes: Any) -> str:
    """The numbers keep their order, so the output's shape says all. A Cast is float to float."""
    return b.reshape(x, b.out_shape)


def dropout(b: Builder, x: str, ratio: Any = "", training_mode: str = "", *, seed: int = 0) -> str:
    b.require(not b.value(training_mode), "for training")
    return x


def pad(
    b: Builder, x: str, pads: Any, value: Any = "", axes: str = "", *, mode: str = "constant"
) -> str:
    """The padding's value is one more source, of one number."""
    (array,), padding = _numbered(b, [x]), b.constant(b.value(value, 0.0))
    if isinstance(pads, str):
        inputs = [
            array,
            b.value(pads),
            np.array(array.size, np.float32),
            *([b.value(axes)] if axes else []),
        ]
        node = b.node
    else:
        inputs = [array]
        node = Node("Pad", [x], b.node.outputs, b.node.attributes | {"value": float(array.size)})
    return b.move([x, padding], evaluate(node, inputs, b.graph.opset)[0].astype(np.int32))


def _numbered(b: Builder, names: list[str]) -> list[np.ndarray]:
    b.require(sum(math.prod(b.shape(name)) for name in names) < _MAX_NUMBERS, "for so many numbers")
    return numbered(b.graph, names, np.float32)

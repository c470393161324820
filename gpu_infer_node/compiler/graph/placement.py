"""A `Move` in terms of device memory: where each number comes from, and whether any must move."""

import math
from collections.abc import Sequence

import numpy as np

from .graph import Graph, Node
from .layout import Layout

MAX_SOURCES = 15  # with the table, the 16 textures that GLES promises
PADDING = -1


def numbered(graph: Graph, names: Sequence[str], dtype: type = np.int32) -> list[np.ndarray]:
    """Arrays of these tensors' shapes, counting on from one to the next."""
    arrays: list[np.ndarray] = []
    for name in names:
        start, shape = sum(array.size for array in arrays), graph.shapes[name]
        arrays.append(np.arange(start, start + math.prod(shape), dtype=dtype).reshape(shape))
    return arrays


def source_table(graph: Graph, move: Node) -> np.ndarray:
    """For each stored number of the output, its place in the stored inputs laid end to end."""
    places = np.concatenate(_stored_places(graph, move), axis=None)
    return Layout(graph.shapes[move.output]).pack(places[move.attributes["index"]], PADDING)


def is_join(graph: Graph, move: Node) -> bool:
    """Whether the output is just its inputs' memory, laid end to end."""
    return np.array_equal(source_table(graph, move), _unmoved(graph, move))


def window_start(graph: Graph, move: Node) -> int | None:
    """The vector at which the output starts, if it is a stretch of its only input's memory."""
    if len(move.inputs) > 1:
        return None
    table = source_table(graph, move)
    start = int(table[0]) // 4
    window = _unmoved(graph, move)[4 * start : 4 * start + table.size]
    return start if np.array_equal(table, window) else None


def _stored_places(graph: Graph, move: Node) -> list[np.ndarray]:
    places, start = [], 0
    for name in move.inputs:
        layout = Layout(graph.shapes[name])
        places.append(layout.unpack(np.arange(start, start + 4 * layout.size, dtype=np.int32)))
        start += 4 * layout.size
    return places


def _unmoved(graph: Graph, move: Node) -> np.ndarray:
    return np.concatenate([Layout(p.shape).pack(p, PADDING) for p in _stored_places(graph, move)])

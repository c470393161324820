"""Every rearrangement that is not a view: one gather through a table."""

from itertools import accumulate

import numpy as np

from ...backends import Kernel
from ..graph.placement import source_table
from .layer import LOAD_COST, Layer


def move(layer: Layer, index: np.ndarray, window: int | None, join: bool) -> list[Kernel]:
    sources = layer.node.inputs
    reads = {f"src{place}": layer.tensor(name) for place, name in enumerate(sources)}
    starts = list(accumulate((layer.layout(name).size for name in sources[:-1]), initial=0))
    table = source_table(layer.graph, layer.node).reshape(-1, 4)
    vectors = table[:, 0] // 4
    whole_vectors = np.array_equal(table, 4 * vectors[:, None] + np.arange(4))
    constants = {
        "whole_vectors": whole_vectors,
        "starts": starts if whole_vectors else [4 * start for start in starts],
    }
    reads["table"] = vectors if whole_vectors else table
    return [Kernel("move", layer.out.size, reads, constants, cost=6 * LOAD_COST)]

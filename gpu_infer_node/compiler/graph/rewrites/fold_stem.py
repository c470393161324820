"""Space to depth before a convolution, as YOLOX's stem has, becomes a larger, strided window."""

from dataclasses import replace

import numpy as np

from ..graph import Axis, Graph, Node


def fold_space_to_depth(graph: Graph) -> None:
    producers = graph.private_producers()
    for node in graph.nodes:
        move = producers.get(node.inputs[0]) if node.op == "Conv" else None
        if not move or move.op != "Move" or node.attributes["group"] != 1:
            continue
        axes = {name: node.attributes[name] for name in "yx"}
        plain = all(axis.dilation == axis.spread == 1 for axis in axes.values())
        if not plain or not (factor := _factor(graph, move)):
            continue
        weights, source = graph.constants[node.inputs[1]], graph.shapes[move.inputs[0]]
        outputs, _, rows, columns = weights.shape
        wider = np.zeros((outputs, source[1], factor * rows, factor * columns), weights.dtype)
        corners = np.unravel_index(move.attributes["index"][0, :, 0, 0], source[1:])
        for channel, (own, down, across) in enumerate(zip(*corners, strict=True)):
            wider[:, own, down::factor, across::factor] += weights[:, channel]
        node.inputs = [move.inputs[0], graph.add_constant(node.inputs[1], wider), node.inputs[2]]
        node.attributes = node.attributes | {n: _scaled(axis, factor) for n, axis in axes.items()}


def _factor(graph: Graph, move: Node) -> int:
    """n if each channel is one pixel of every n by n block of an input channel, else 0."""
    index, source = move.attributes["index"], graph.shapes[move.inputs[0]]
    if len(move.inputs) > 1 or len(source) != 4 or source[0] != 1 or len(index) != 1:
        return 0
    _, channels, height, width = index.shape
    factor = source[2] // height
    if factor < 2 or source[1:] != (channels / factor**2, factor * height, factor * width):
        return 0
    corners = index[:, :, :1, :1]
    _, down, across = np.unravel_index(corners, source[1:])
    blocks = factor * (np.arange(height)[:, None] * source[3] + np.arange(width))
    in_first_block = max(down.max(), across.max()) < factor
    return factor if in_first_block and np.array_equal(index, corners + blocks) else 0


def _scaled(axis: Axis, factor: int) -> Axis:
    lengths = ("size", "stride", "before", "after")
    return replace(axis, **{name: factor * getattr(axis, name) for name in lengths})

"""Convolutions (dense, grouped and depthwise), and linear layers as pointwise ones."""

import math
from dataclasses import dataclass

import numpy as np

from ..backends import Kernel
from ..graph import Axis, Layout
from .layer import LOAD_COST, Layer, even_share, image_sizes

_POINT = Axis(1, 1, 1, 0, 0, padded=False)


@dataclass(frozen=True)
class _Geometry:
    src: Layout
    dst: Layout
    y: Axis = _POINT
    x: Axis = _POINT
    groups: int = 1
    in_rows: bool = False  # a pixel's slices lie together


def conv(layer: Layer, group: int, y: Axis, x: Axis) -> list[Kernel]:
    geometry = _Geometry(layer.src, layer.out, y, x, group)
    if group == layer.src.channels == layer.out.channels and x.spread == y.spread == 1:
        return _depthwise(layer, geometry)
    return [_blocked(layer, geometry), _simple(layer, geometry)]


def linear(layer: Layer) -> list[Kernel]:
    outputs, inputs, _ = _parameters(layer)[0].shape
    rows = math.prod(layer.out.shape) // outputs
    as_pixels = _Geometry(Layout((1, inputs, rows, 1)), Layout((1, outputs, rows, 1)), in_rows=True)
    as_images = _Geometry(Layout((rows, inputs, 1, 1)), Layout((rows, outputs, 1, 1)))
    return [_blocked(layer, as_pixels), _simple(layer, as_images)]


def _parameters(layer: Layer) -> tuple[np.ndarray, np.ndarray]:
    """Weights as [outputs, inputs of a group, taps], and the bias."""
    weights, bias = (layer.graph.constants[name] for name in layer.node.inputs[1:])
    return weights.reshape(*weights.shape[:2], -1), bias


def _simple(layer: Layer, shape: _Geometry) -> Kernel:
    packed, sizes = _pack(*_parameters(layer), shape.groups, 1, layer.dtype)
    return layer.kernel(
        "conv",
        layer.out.size,
        {"src": layer.source(), "weights": packed},
        cost=LOAD_COST * packed.size // (4 * shape.dst.slices),
        sizes=sizes | image_sizes(shape.src, shape.dst),
        lanes=min(shape.src.channels, 4),
        y=shape.y,
        x=shape.x,
    )


def _blocked(layer: Layer, shape: _Geometry) -> Kernel:
    dst, blocking = shape.dst, layer.blocking
    width = blocking.width if dst.slices >= blocking.width else 1
    vectors = even_share(-(-dst.slices // width), blocking.conv_vectors)
    pixels = min(dst.plane, blocking.conv_pixels)
    blocks = -(-dst.slices // (vectors * width))
    packed, sizes = _pack(*_parameters(layer), shape.groups, vectors * width, layer.dtype)
    return layer.kernel(
        "conv_blocked",
        dst.batch * -(-dst.plane // pixels) * blocks,
        {"src": layer.source(), "weights": packed},
        width,
        cost=pixels * packed.size // blocks,
        sizes=sizes | image_sizes(shape.src, dst),
        vectors=vectors,
        pixels=pixels,
        lanes=min(shape.src.channels, 4),
        spare_slices=blocks * vectors * width > dst.slices,
        channels_first=blocking.channels_first,
        grouped=shape.groups > 1,
        in_rows=shape.in_rows,
        pointwise=shape.x == shape.y == _POINT and shape.src.shape[2:] == dst.shape[2:],
        y=shape.y,
        x=shape.x,
    )


def _pack(
    weights: np.ndarray, bias: np.ndarray, groups: int, block_slices: int, dtype: str
) -> tuple[np.ndarray, dict[str, int]]:
    """For each block of outputs: its bias, then its weights by tap and input channel.

    A block reads `span` input slices, which hold all its outputs' groups; other groups weigh 0.
    """
    outputs, group_inputs, taps = weights.shape
    group_outputs, inputs, block = outputs // groups, group_inputs * groups, 4 * block_slices
    starts = np.arange(0, outputs, block)
    first = starts // group_outputs * group_inputs // 4
    ends = (np.minimum(starts + block, outputs) - 1) // group_outputs + 1
    span = int((-(-ends * group_inputs // 4) - first).max())
    first = np.minimum(first, -(-inputs // 4) - span)
    lanes = min(inputs, 4)

    rows = np.zeros((len(starts) * block, 1 + taps * span * lanes), dtype)
    rows[:outputs, 0] = bias
    by_input = rows[:, 1:].reshape(-1, taps, span * lanes)
    if groups == 1:
        by_input[:outputs, :, :inputs] = weights.transpose(0, 2, 1)
    else:
        for output in range(outputs):
            at = output // group_outputs * group_inputs - 4 * first[output // block]
            by_input[output, :, at : at + group_inputs] = weights[output].T
    packed = rows.reshape(len(starts), block, -1).transpose(0, 2, 1).reshape(-1)
    return packed, dict(span=span, group_inputs=group_inputs, group_outputs=group_outputs)


def _depthwise(layer: Layer, shape: _Geometry) -> list[Kernel]:
    (weights, bias), out, x = _parameters(layer), layer.out, shape.x
    rows = np.zeros((4 * out.slices, 1 + weights.shape[2]), layer.dtype)
    rows[: out.channels] = np.column_stack([bias, weights[:, 0]])
    packed = rows.reshape(out.slices, 4, -1).transpose(0, 2, 1).reshape(-1)
    reads, sizes = {"src": layer.source(), "weights": packed}, image_sizes(shape.src, out)
    width = layer.blocking.width if out.width >= layer.blocking.width else 1
    pixels = width * max(min(layer.blocking.depthwise_pixels, out.width) // width, 1)
    threads = out.batch * out.slices * out.height * -(-out.width // pixels)
    # Of the input columns that the last run of a row reads.
    edge = shape.src.width + x.before - (out.width - pixels) * x.stride
    cost = LOAD_COST * weights.shape[2]
    blocked = layer.kernel(
        "depthwise_blocked", threads, reads, width, cost * pixels, sizes,
        pixels=pixels, first_past_the_edge=edge, y=shape.y, x=x,
    )  # fmt: skip
    return [blocked, layer.kernel("depthwise", out.size, reads, 1, 2 * cost, sizes, y=shape.y, x=x)]

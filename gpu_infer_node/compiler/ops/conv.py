"""Which kernels a convolution gets. A linear layer is a pointwise one."""

import math

import numpy as np

from ...backends import Kernel
from ..graph import Axis, Layout
from .dense import Geometry, blocked, simple
from .layer import LOAD_COST, Layer, even_share, image_sizes
from .winograd import suits_winograd, winograd


def conv(layer: Layer, group: int, y: Axis, x: Axis) -> list[Kernel]:
    shape, (weights, bias) = Geometry(layer.src, layer.out, y, x, group), _parameters(layer)
    if group == layer.src.channels == layer.out.channels and x.spread == y.spread == 1:
        return _depthwise(layer, shape)
    if suits_winograd(layer, shape):
        best = winograd(layer, shape, weights, bias)
    else:
        best = blocked(layer, shape, layer.source(), weights[None], bias)
    return [best, simple(layer, shape, weights, bias)]


def linear(layer: Layer) -> list[Kernel]:
    weights, bias = _parameters(layer)
    outputs, inputs, _ = weights.shape
    rows = math.prod(layer.out.shape) // outputs
    as_pixels = Geometry(Layout((1, inputs, 1, rows)), Layout((1, outputs, 1, rows)), in_rows=True)
    as_images = Geometry(Layout((rows, inputs, 1, 1)), Layout((rows, outputs, 1, 1)))
    return [
        blocked(layer, as_pixels, layer.source(), weights[None], bias),
        simple(layer, as_images, weights, bias),
    ]


def _parameters(layer: Layer) -> tuple[np.ndarray, np.ndarray]:
    """Weights as [outputs, inputs of a group, taps], and the bias."""
    weights, bias = (layer.graph.constants[name] for name in layer.node.inputs[1:])
    return weights.reshape(*weights.shape[:2], -1), bias


def _depthwise(layer: Layer, shape: Geometry) -> list[Kernel]:
    (weights, bias), out, x = _parameters(layer), layer.out, shape.x
    rows = np.zeros((4 * out.slices, 1 + weights.shape[2]), layer.dtype)
    rows[: out.channels] = np.column_stack([bias, weights[:, 0]])
    packed = rows.reshape(out.slices, 4, -1).transpose(0, 2, 1).reshape(-1)
    reads, sizes = {"src": layer.source(), "weights": packed}, image_sizes(shape.src, out)
    width = layer.tiling.width if out.width >= layer.tiling.width else 1
    pixels = even_share(out.width, layer.tiling.depthwise_pixels)
    pixels = width * min(-(-pixels // width), out.width // width)
    threads = out.batch * out.slices * out.height * -(-out.width // pixels)
    # Of the input columns that the last run of a row reads.
    edge = shape.src.width + x.before - (out.width - pixels) * x.stride
    cost = LOAD_COST * weights.shape[2]
    in_runs = layer.kernel(
        "depthwise_blocked", threads, reads, width, cost * pixels, sizes,
        pixels=pixels, first_past_the_edge=edge, y=shape.y, x=x,
    )  # fmt: skip
    return [in_runs, layer.kernel("depthwise", out.size, reads, 1, 2 * cost, sizes, y=shape.y, x=x)]

"""Convolutions: dense, grouped and depthwise."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ..backends import Kernel
from .layer import LOAD_COST, Layer
from .window import window


def conv(
    layer: Layer,
    auto_pad: str = "NOTSET",
    dilations: Sequence[int] = (1, 1),
    group: int = 1,
    kernel_shape: Sequence[int] = (),  # the weights' own shape says the same
    pads: Sequence[int] = (0, 0, 0, 0),
    strides: Sequence[int] = (1, 1),
) -> list[Kernel]:
    weights = layer.constant(1)
    bias = layer.constant(2) if layer.node.input(2) else np.zeros(len(weights), np.float32)
    shape = window(layer, weights.shape[2:], strides, dilations, pads, auto_pad)
    weights = weights.reshape(*weights.shape[:2], -1)
    if group == len(weights) and weights.shape[1] == 1:
        return _depthwise(layer, weights, bias, shape)
    return _dense(layer, weights, bias, group, shape)


def _dense(
    layer: Layer, weights: np.ndarray, bias: np.ndarray, groups: int, shape: dict[str, Any]
) -> list[Kernel]:
    out, blocking = layer.out, layer.blocking

    def kernel(template: str, threads: int, block_slices: int, **constants: Any) -> Kernel:
        packed, packing = _pack(weights, bias, groups, block_slices, layer.dtype)
        reads = {"src": layer.tensor(layer.node.inputs[0]), "weights": packed}
        # The simple kernel loads a vector of weights for every four multiply-adds.
        each = block_slices * 4 * constants["pixels"] if constants else LOAD_COST
        cost = each * weights.shape[2] * packing["span"] * packing["lanes"]
        return layer.kernel(template, threads, reads, cost=cost, **shape, **packing, **constants)

    width = blocking.width if out.slices >= blocking.width else 1
    vectors = _even_share(-(-out.slices // width), blocking.conv_vectors)
    pixels = _even_share(out.plane, blocking.conv_pixels)
    threads = out.batch * -(-out.plane // pixels) * -(-out.slices // (vectors * width))
    blocked = kernel(
        "conv_blocked",
        threads,
        vectors * width,
        width=width,
        vectors=vectors,
        pixels=pixels,
        channels_first=blocking.channels_first,
        pointwise=all(a.size == a.stride == 1 and not a.padded for a in (shape["x"], shape["y"])),
    )
    return [blocked, kernel("conv", out.size, 1)]


def _even_share(total: int, most: int) -> int:
    """The block size up to `most` that covers `total` in the fewest blocks with the least waste."""
    return -(-total // -(-total // most))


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
    packing = dict(span=span, lanes=lanes, group_inputs=group_inputs, group_outputs=group_outputs)
    return packed, packing


def _depthwise(
    layer: Layer, weights: np.ndarray, bias: np.ndarray, shape: dict[str, Any]
) -> list[Kernel]:
    out = layer.out
    rows = np.zeros((4 * out.slices, 1 + weights.shape[2]), layer.dtype)
    rows[: out.channels] = np.column_stack([bias, weights[:, 0]])
    packed = rows.reshape(out.slices, 4, -1).transpose(0, 2, 1).reshape(-1)
    reads = {"src": layer.tensor(layer.node.inputs[0]), "weights": packed}
    width = layer.blocking.width if out.width >= layer.blocking.width else 1
    most = max(min(layer.blocking.depthwise_pixels, out.width) // width, 1)
    pixels = width * _even_share(-(-out.width // width), most)
    threads = out.batch * out.slices * out.height * -(-out.width // pixels)
    cost = LOAD_COST * weights.shape[2]
    return [
        layer.kernel(
            "depthwise_blocked", threads, reads, width, cost * pixels, pixels=pixels, **shape
        ),
        layer.kernel("depthwise", out.size, reads, cost=2 * cost, **shape),
    ]

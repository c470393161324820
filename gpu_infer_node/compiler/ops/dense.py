"""Dense and grouped convolutions: the block that a thread sums, and the weights packed for it."""

from dataclasses import dataclass, replace

import numpy as np

from ...backends import Kernel
from ..graph import Axis, Layout
from .layer import LOAD_COST, Layer, Tiling, image_sizes

POINT = Axis(1, 1, 1, 0, 0, padded=False)
_FEWEST_SUMS = 8  # fewer only wait for each other


@dataclass(frozen=True)
class Geometry:
    src: Layout
    dst: Layout
    y: Axis = POINT
    x: Axis = POINT
    groups: int = 1
    in_rows: bool = False  # a pixel's slices lie together


def simple(layer: Layer, shape: Geometry, weights: np.ndarray, bias: np.ndarray) -> Kernel:
    packed, sizes = _pack(weights, bias, shape.groups, 1, layer.dtype)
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


def blocked(
    layer: Layer,
    shape: Geometry,
    source: str | np.ndarray | Kernel,
    weights: np.ndarray,
    bias: np.ndarray,
) -> Kernel:
    """`weights` has one set for all images, or one for each."""
    src, dst, tiling = shape.src, shape.dst, layer.tiling
    pointwise = shape.x == shape.y == POINT and src.shape[2:] == dst.shape[2:]
    if pointwise:  # so that runs need not end with the rows
        src, dst = (Layout((*each.shape[:2], 1, each.plane)) for each in (src, dst))
    width = min(tiling.width, 1 << dst.slices.bit_length() - 1)
    pixels, vectors = _block(dst.width, -(-dst.slices // width), tiling)
    blocks = -(-dst.slices // (vectors * width))
    sets = [_pack(each, bias, shape.groups, vectors * width, layer.dtype) for each in weights]
    packed, sizes = sets[0]
    sizes["image_slices"] = blocks * vectors * width * (len(sets) > 1)
    kernel = layer.kernel(
        "conv_blocked",
        dst.batch * dst.height * -(-dst.width // pixels) * blocks,
        {"src": source, "weights": np.concatenate([each for each, _ in sets])},
        width,
        cost=pixels * packed.size // blocks,
        sizes=sizes | image_sizes(src, dst),
        vectors=vectors,
        pixels=pixels,
        lanes=min(src.channels, 4),
        near_the_edge=_near_the_edge(shape.x, src.width, dst.width, pixels),
        spare_slices=blocks * vectors * width > dst.slices,
        load_numbers=tiling.load_numbers,
        grouped=shape.groups > 1,
        in_rows=shape.in_rows,
        pointwise=pointwise,
        y=shape.y,
        x=shape.x,
    )
    return replace(kernel, group=tiling.conv_group)


def _block(row: int, wides: int, tiling: Tiling) -> tuple[int, int]:
    """The pixels and vectors that cover a row's outputs with the fewest multiplies and loads."""

    def effort(block: tuple[int, int]) -> int:
        pixels, vectors = block
        each = 4 * max(pixels * vectors, _FEWEST_SUMS) + pixels + 4 * vectors
        return -(-row // pixels) * -(-wides // vectors) * each

    fitting = [
        (pixels, vectors)
        for vectors in range(1, min(wides, tiling.conv_vectors) + 1)
        for pixels in range(min(row, tiling.conv_pixels), 0, -1)
        if (pixels + 1) * vectors <= tiling.conv_registers
    ]
    least = min(map(effort, fitting))
    # Of those nearly as good, the largest: layers that agree on a block share a program.
    good = (block for block in fitting if effort(block) <= 1.05 * least)
    return max(good, key=lambda block: (block[0] * block[1], -effort(block)))


def _near_the_edge(x: Axis, source: int, row: int, pixels: int) -> list[int]:
    """The places in a run at which some run's window leaves the image. Only these are checked."""
    starts = np.minimum(np.arange(0, row, pixels), row - pixels)
    lefts = (starts[:, None] + np.arange(pixels)) * x.stride - x.before
    outside = (lefts < 0) | (lefts + (x.size - 1) * x.dilation >= source) | (x.spread > 1)
    return np.flatnonzero(outside.any(axis=0)).tolist()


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

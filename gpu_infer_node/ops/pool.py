"""Max and average pooling. `ceil_mode` shows only in the output's shape, which is known."""

from collections.abc import Sequence

from ..backends import Kernel
from .layer import Layer
from .window import window


def max_pool(
    layer: Layer,
    kernel_shape: Sequence[int],
    auto_pad: str = "NOTSET",
    ceil_mode: int = 0,
    dilations: Sequence[int] = (1, 1),
    pads: Sequence[int] = (0, 0, 0, 0),
    storage_order: int = 0,  # of the indices, an output that has no kernel
    strides: Sequence[int] = (1, 1),
) -> list[Kernel]:
    shape = window(layer, kernel_shape, strides, dilations, pads, auto_pad)
    reads = {"src": layer.tensor(layer.node.inputs[0])}
    return [layer.kernel("pool", layer.out.size, reads, average=False, **shape)]


def average_pool(
    layer: Layer,
    kernel_shape: Sequence[int],
    auto_pad: str = "NOTSET",
    ceil_mode: int = 0,
    count_include_pad: int = 0,
    dilations: Sequence[int] = (1, 1),
    pads: Sequence[int] = (0, 0, 0, 0),
    strides: Sequence[int] = (1, 1),
) -> list[Kernel]:
    shape = window(layer, kernel_shape, strides, dilations, pads, auto_pad)
    reads = {"src": layer.tensor(layer.node.inputs[0])}
    constants = dict(shape, average=True, count_padding=bool(count_include_pad))
    return [layer.kernel("pool", layer.out.size, reads, **constants)]

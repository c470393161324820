"""Max and average pooling. `ceil_mode` shows only in the output's shape, which is known."""

from collections.abc import Sequence
from typing import Any

from ..backends import Kernel
from .layer import LOAD_COST, Layer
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
    return _pool(layer, shape, average=False)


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
    return _pool(layer, shape, average=True, count_padding=bool(count_include_pad))


def _pool(layer: Layer, shape: dict[str, Any], **kind: Any) -> list[Kernel]:
    reads = {"src": layer.tensor(layer.node.inputs[0])}
    cost = LOAD_COST * shape["x"].size * shape["y"].size
    return [layer.kernel("pool", layer.out.size, reads, cost=cost, **shape, **kind)]

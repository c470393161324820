"""The sliding window that convolutions and pools share."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from .layer import Layer


@dataclass(frozen=True)
class Axis:
    size: int
    stride: int
    dilation: int
    before: int  # padding
    after: int
    padded: bool  # whether any window reaches outside the image


def window(
    layer: Layer,
    kernel_shape: Sequence[int],
    strides: Sequence[int],
    dilations: Sequence[int],
    pads: Sequence[int],
    auto_pad: str,
) -> dict[str, Any]:
    """The template constants `src`, `y` and `x`."""
    src = layer.layout(layer.node.inputs[0])
    layer.require(len(src.shape) == 4, "outside two dimensions")
    axes = {}
    for axis, name in enumerate("yx"):
        size, stride, dilation = kernel_shape[axis], strides[axis], dilations[axis]
        reach = (layer.out.shape[2 + axis] - 1) * stride + (size - 1) * dilation + 1
        beyond = reach - src.shape[2 + axis]
        before, after = (pads[axis], pads[2 + axis]) if auto_pad in ("NOTSET", "") else (0, 0)
        if auto_pad.startswith("SAME") and beyond > 0:
            before = (beyond + (auto_pad == "SAME_LOWER")) // 2
            after = beyond - before
        axes[name] = Axis(size, stride, dilation, before, after, before > 0 or beyond > 0)
    return {"src": src, **axes}

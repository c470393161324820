"""Convolutions. A Conv node's inputs are the image, the weights and the bias."""

import numpy as np

from ...graph import Axis
from .builder import Builder
from .window import Sizes, as_image, pair, split_pads, window


def conv(
    b: Builder,
    x: str,
    weights: str,
    bias: str = "",
    *,
    auto_pad: str = "NOTSET",
    dilations: Sizes = None,
    group: int = 1,
    kernel_shape: Sizes = None,  # the weights' own shape says the same
    pads: Sizes = None,
    strides: Sizes = None,
) -> str:
    kernel = b.value(weights).reshape(as_image(b, b.shape(weights)))
    axes = window(b, x, kernel.shape[2:], strides, dilations, pads, auto_pad)
    return _emit(b, x, kernel, bias, group, axes)


def conv_transpose(
    b: Builder,
    x: str,
    weights: str,
    bias: str = "",
    *,
    auto_pad: str = "NOTSET",
    dilations: Sizes = None,
    group: int = 1,
    kernel_shape: Sizes = None,
    output_padding: Sizes = None,
    output_shape: Sizes = None,
    pads: Sizes = None,
    strides: Sizes = None,
) -> str:
    """A convolution with the kernel flipped, over the image spread out by the stride."""
    kernel = b.value(weights).reshape(as_image(b, b.shape(weights)))
    source, result, axes = as_image(b, b.shape(x))[2:], as_image(b, b.out_shape)[2:], {}
    for axis, name in enumerate("yx"):
        size, spread, dilation = kernel.shape[2 + axis], pair(strides)[axis], pair(dilations)[axis]
        reach, cut = (size - 1) * dilation, split_pads(pads)[0][axis]
        if output_shape or auto_pad.startswith("SAME"):
            whole = (source[axis] - 1) * spread + pair(output_padding, 0)[axis] + reach + 1
            cut = (max(whole - result[axis], 0) + (auto_pad != "SAME_UPPER")) // 2
        axes[name] = Axis(size, 1, dilation, reach - cut, 0, padded=True, spread=spread)
    by_group = kernel.reshape(group, -1, *kernel.shape[1:]).swapaxes(1, 2)
    flipped = by_group.reshape(-1, *by_group.shape[2:])[..., ::-1, ::-1]
    return _emit(b, x, flipped, bias, group, axes)


def _emit(
    b: Builder, x: str, kernel: np.ndarray, bias: str, group: int, axes: dict[str, Axis]
) -> str:
    image = b.reshape(x, as_image(b, b.shape(x)))
    inputs = image, b.constant(kernel), b.constant(b.value(bias, np.zeros(len(kernel))))
    return b.emit("Conv", inputs, as_image(b, b.out_shape), group=group, **axes)

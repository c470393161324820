"""Pooling. `ceil_mode` shows only in the output's shape, which is known."""

from .builder import Builder
from .window import Sizes, as_image, window


def max_pool(
    b: Builder,
    x: str,
    *,
    kernel_shape: Sizes,
    auto_pad: str = "NOTSET",
    ceil_mode: int = 0,
    dilations: Sizes = None,
    pads: Sizes = None,
    storage_order: int = 0,  # of the indices, an output that has no kernel
    strides: Sizes = None,
) -> str:
    return _emit(b, x, "max", **window(b, x, kernel_shape, strides, dilations, pads, auto_pad))


def average_pool(
    b: Builder,
    x: str,
    *,
    kernel_shape: Sizes,
    auto_pad: str = "NOTSET",
    ceil_mode: int = 0,
    count_include_pad: int = 0,
    dilations: Sizes = None,
    pads: Sizes = None,
    strides: Sizes = None,
) -> str:
    how = "mean_with_padding" if count_include_pad else "mean"
    return _emit(b, x, how, **window(b, x, kernel_shape, strides, dilations, pads, auto_pad))


def global_average_pool(b: Builder, x: str) -> str:
    return b.mean(x, range(2, len(b.shape(x))))


def global_max_pool(b: Builder, x: str) -> str:
    return b.reduce("Max", x, range(2, len(b.shape(x))))


def _emit(b: Builder, x: str, how: str, /, **axes: object) -> str:
    image = b.reshape(x, as_image(b, b.shape(x)))
    return b.emit("Pool", [image], as_image(b, b.out_shape), how=how, **axes)

"""The sliding window that convolutions and pools share. A signal is an image of one row."""

from collections.abc import Sequence

from ...graph import Axis
from .builder import Builder

Sizes = Sequence[int] | None


def as_image(b: Builder, shape: Sequence[int]) -> tuple[int, ...]:
    b.require(len(shape) in (3, 4), "beyond two dimensions")
    return (*shape[:2], 1, *shape[2:]) if len(shape) == 3 else tuple(shape)


def pair(sizes: Sizes, default: int = 1) -> list[int]:
    return [default, default, *(sizes or ())][-2:]


def split_pads(pads: Sizes) -> tuple[list[int], list[int]]:
    pads = pads or ()
    return pair(pads[: len(pads) // 2], 0), pair(pads[len(pads) // 2 :], 0)


def window(
    b: Builder, x: str, kernel: Sizes, strides: Sizes, dilations: Sizes, pads: Sizes, auto_pad: str
) -> dict[str, Axis]:
    source, result = as_image(b, b.shape(x))[2:], as_image(b, b.out_shape)[2:]
    befores, afters = split_pads(pads if auto_pad in ("NOTSET", "") else None)
    axes = {}
    for axis, name in enumerate("yx"):
        size, stride, dilation = pair(kernel)[axis], pair(strides)[axis], pair(dilations)[axis]
        beyond = (result[axis] - 1) * stride + (size - 1) * dilation + 1 - source[axis]
        before, after = befores[axis], afters[axis]
        if auto_pad.startswith("SAME"):
            # ONNX Runtime pads these two cases otherwise than the standard does.
            b.require(
                beyond >= 0 or b.node.op == "Conv", "with auto_pad and a stride past the window"
            )
            b.require(dilation == 1, "with both auto_pad and dilation")
            before = int((beyond + (auto_pad == "SAME_LOWER")) / 2)
            after = beyond - before
        axes[name] = Axis(
            size, stride, dilation, before, after, padded=before > 0 or beyond > before
        )
    return axes

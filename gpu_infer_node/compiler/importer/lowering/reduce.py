"""The Reduce operators."""

from typing import Any

from .builder import Builder

# How numbers are combined, what is done to each first, and what to the result.
REDUCTIONS = {
    "ReduceL1": ("Add", "Abs", ""),
    "ReduceL2": ("Add", "Square", "Sqrt"),
    "ReduceLogSum": ("Add", "", "Log"),
    "ReduceLogSumExp": ("Add", "Exp", "Log"),
    "ReduceMax": ("Max", "", ""),
    "ReduceMean": ("Add", "", ""),
    "ReduceMin": ("Min", "", ""),
    "ReduceProd": ("Mul", "", ""),
    "ReduceSum": ("Add", "", ""),
    "ReduceSumSquare": ("Add", "Square", ""),
}


def reduce(
    b: Builder, x: str, axes: Any = "", *, keepdims: int = 1, noop_with_empty_axes: int = 0
) -> str:
    """`keepdims` shows only in the output's shape."""
    axes = [int(axis) for axis in b.value(axes, [])]
    b.require(axes or not noop_with_empty_axes, "over no axes")
    axes = axes or range(len(b.shape(x)))
    if b.node.op == "ReduceMean":
        return b.mean(x, axes)
    how, each, then = REDUCTIONS[b.node.op]
    peak = b.reduce("Max", x, axes) if each == "Exp" else ""  # keeps exp in range
    result = b.reduce(how, x, axes, each, peak)
    result = b.apply(then, result) if then else result
    return b.combine("Add", result, peak) if peak else result

"""Normalisations: a reduction or two, and then elementwise steps."""

from collections.abc import Sequence

from .builder import Builder


def batch_norm(
    b: Builder,
    x: str,
    scale: str,
    bias: str,
    mean: str,
    variance: str,
    *,
    epsilon: float = 1e-5,
    momentum: float = 0.9,  # only for training
    spatial: int = 1,
    training_mode: int = 0,
) -> str:
    b.require(spatial and not training_mode, "for training")
    gain = b.value(scale) / (b.value(variance) + epsilon) ** 0.5
    return _per_channel(b, x, b.constant(gain), b.constant(b.value(bias) - b.value(mean) * gain))


def instance_norm(b: Builder, x: str, scale: str, bias: str, *, epsilon: float = 1e-5) -> str:
    return _per_channel(b, _standardise(b, x, range(2, len(b.shape(x))), epsilon)[0], scale, bias)


def group_norm(
    b: Builder,
    x: str,
    scale: str,
    bias: str,
    *,
    num_groups: int,
    epsilon: float = 1e-5,
    stash_type: int = 1,
) -> str:
    shape = b.shape(x)
    b.require(b.shape(scale) == shape[1:2], "with a scale for each group")
    groups = b.move([x], b.numbered(x).reshape(shape[0], num_groups, -1))
    return _per_channel(b, b.reshape(_standardise(b, groups, [2], epsilon)[0], shape), scale, bias)


def layer_norm(
    b: Builder,
    x: str,
    scale: str,
    bias: str = "",
    *,
    axis: int = -1,
    epsilon: float = 1e-5,
    stash_type: int = 1,
) -> list[str]:
    rank = len(b.shape(x))
    y, mean, spread = _standardise(b, x, range(axis % rank, rank), epsilon)
    y = b.combine("Mul", y, scale)
    y = b.combine("Add", y, bias) if bias else y
    # Copies: an output takes over its tensor's name, and these two are read above.
    return (
        [y]
        if len(b.node.outputs) == 1
        else [y, b.apply("Mul", mean, 1), b.apply("Reciprocal", spread)]
    )


def softmax(b: Builder, x: str, *, axis: int | None = None) -> str:
    """Also LogSoftmax. Before opset 13 it took in every axis from `axis` on."""
    rank = len(b.shape(x))
    if b.graph.opset < 13:
        axes = list(range((1 if axis is None else axis) % rank, rank))
    else:
        axes = [-1 if axis is None else axis]
    peak = b.reduce("Max", x, axes)
    total = b.reduce("Add", x, axes, each="Exp", centre=peak)
    if b.node.op == "LogSoftmax":
        logarithm = b.apply("Log", total)
        return b.combine("Sub", b.combine("Sub", x, peak), logarithm)
    return b.combine("Div", b.apply("Exp", b.combine("Sub", x, peak)), total)


def _standardise(b: Builder, x: str, axes: Sequence[int], epsilon: float) -> tuple[str, str, str]:
    """The result, and the mean and standard deviation behind it."""
    mean = b.mean(x, axes)
    variance = b.mean(x, axes, each="Square", centre=mean)
    spread = b.apply("Sqrt", b.apply("Add", variance, epsilon))
    return b.combine("Div", b.combine("Sub", x, mean), spread), mean, spread


def _per_channel(b: Builder, x: str, scale: str, bias: str) -> str:
    shape = (*b.shape(scale), *(1,) * (len(b.shape(x)) - 2))
    return b.combine("Add", b.combine("Mul", x, b.reshape(scale, shape)), b.reshape(bias, shape))

"""Matrix products: Linear where the right side is a constant, else MatMul."""

import math

import numpy as np

from ...graph import Shape
from .builder import Builder


def gemm(
    b: Builder,
    left: str,
    right: str,
    addend: str = "",
    *,
    alpha: float = 1,
    beta: float = 1,
    transA: int = 0,
    transB: int = 0,
) -> str:
    if right in b.graph.constants:
        weights = b.value(right) if transB else b.value(right).T
        product = _linear(b, b.transpose(left, (1, 0)) if transA else left, weights)
    else:
        sides = (
            b.transpose(x, (1, 0)) if flip else x for x, flip in ((left, transA), (right, transB))
        )
        product = matmul(b, *sides)
    product = b.apply("Mul", product, alpha) if alpha != 1 else product
    if addend and beta != 1:
        is_constant = addend in b.graph.constants
        addend = b.constant(b.value(addend) * beta) if is_constant else b.apply("Mul", addend, beta)
    return b.combine("Add", product, addend) if addend else product


def matmul(b: Builder, left: str, right: str) -> str:
    if right in b.graph.constants and len(b.shape(right)) == 2:
        return _linear(b, left, b.value(right).T)
    left = b.reshape(left, (1, *b.shape(left))) if len(b.shape(left)) == 1 else left
    right = b.reshape(right, (*b.shape(right), 1)) if len(b.shape(right)) == 1 else right
    batch = np.broadcast_shapes(b.shape(left)[:-2], b.shape(right)[:-2])
    # The batch lies in an image's channels, so four matrices are multiplied at once.
    planes = batch if len(batch) == 2 else (1, math.prod(batch))
    sides = [
        b.reshape(b.expand(x, (*batch, *b.shape(x)[-2:])), (*planes, *b.shape(x)[-2:]))
        for x in (left, right)
    ]
    product = b.emit("MatMul", sides, (*planes, b.shape(left)[-2], b.shape(right)[-1]))
    return b.reshape(product, b.out_shape)


def _linear(b: Builder, x: str, weights: np.ndarray) -> str:
    """Weights are [outputs, inputs]."""
    rows = b.reshape(x, _as_rows(b.shape(x)))
    inputs = rows, b.constant(weights[:, :, None, None]), b.constant(np.zeros(len(weights)))
    return b.reshape(b.emit("Linear", inputs, _as_rows(b.out_shape)), b.out_shape)


def _as_rows(shape: Shape) -> Shape:
    """A shape that is stored with each row on whole vectors; one-pixel images always are."""
    if len(shape) != 4 and (shape[-1] % 4 == 0 or math.prod(shape[:-1]) == 1):
        return shape
    return math.prod(shape[:-1]), shape[-1], 1, 1

"""How a kernel finds a step's operand from the place of its own result."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from ..graph import Layout


@dataclass(frozen=True)
class Access:
    # "vector": one load. "splat": one number for all four lanes. "lanes": a number for each.
    kind: str
    # The operand's place is the sum of place / divisor % size * stride. None: the same place.
    terms: list[tuple[int, int, int]] | None


def access(out: Layout, operand: Layout) -> Access:
    """The two have the same rank. A smaller operand is repeated, as in upsampling."""
    if operand == out:
        return Access("vector", None)
    if len(out.shape) == 4:
        full, own = ((each.batch, each.slices, each.height, each.width) for each in (out, operand))
        if operand.channels == out.channels:
            return Access("vector", _terms(full, own))
        return Access("splat", _terms(full, own, unit=4))
    if out.shape[-1] % 4:
        return Access("lanes", _terms(out.shape, operand.shape))
    vectors = (*out.shape[:-1], out.shape[-1] // 4)
    if operand.shape[-1] == 1:
        return Access("splat", _terms(vectors, operand.shape))
    return Access("vector", _terms(vectors, (*operand.shape[:-1], vectors[-1])))


def _terms(full: Sequence[int], own: Sequence[int], unit: int = 1) -> list[tuple[int, int, int]]:
    return [
        (math.prod(full[axis:]) // size, size, unit * math.prod(own[axis + 1 :]))
        for axis, size in enumerate(own)
        if size > 1
    ]

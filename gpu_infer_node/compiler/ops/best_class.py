"""The kernel that reduces a detector's head."""

import numpy as np

from ...backends import Kernel
from ..head import Head
from .layer import LOAD_COST


def best_class(head: Head, places: np.ndarray) -> Kernel:
    """`places` says where each number of the output is stored. It reads the tensor "table"."""
    rows = head.rows(places).astype(np.int32)
    offsets = rows - rows[:, :1]
    # The cells of one grid have their columns at the same offsets, so those are stored once.
    is_new = np.append(True, (offsets[1:] != offsets[:-1]).any(axis=1))
    starts = (np.cumsum(is_new, dtype=np.int32) - 1) * rows.shape[1]
    return Kernel(
        "best_class",
        head.cells + -(-head.cells // 2),
        {
            "table": "table",
            "cells": np.column_stack([rows[:, 0], starts]),
            "offsets": offsets[is_new],
        },
        dict(first_class=head.first_class, has_objectness=head.has_objectness),
        cost=2 * LOAD_COST * rows.shape[1],
        sizes=dict(cell_count=head.cells, columns=rows.shape[1]),
    )

"""YOLOX: a row for each cell of three grids, with the box still relative to its cell."""

from collections.abc import Mapping

import numpy as np

from ...frames import Preprocessing
from ...graph import Model
from .family import DetectorFamily, input_size

_STRIDES = (8, 16, 32)
_MAX_LOG_SIZE = 20


def _cells(height: int, width: int) -> np.ndarray:
    """Rows of column, row and stride."""
    grids = []
    for stride in _STRIDES:
        rows, columns = np.indices((height // stride, width // stride)).reshape(2, -1)
        grids.append(np.column_stack([columns, rows, np.full_like(rows, stride)]))
    return np.concatenate(grids)


class Yolox(DetectorFamily):
    @staticmethod
    def matches(model: Model) -> bool:
        shape, *others = model.outputs.values()
        cells = len(_cells(*input_size(model)))
        return not others and len(shape) == 3 and shape[1] == cells and shape[2] > 5

    def __init__(self, model: Model) -> None:
        super().__init__(model)
        self.class_count = model.outputs[self.output][2] - 5
        self.recipe = Preprocessing(
            self.width, self.height, "top_left", "linear", "bgr", mean=(0,), std=(1 / 255,)
        )
        self._cells = _cells(self.height, self.width)

    def candidates(
        self, outputs: Mapping[str, np.ndarray], threshold: float
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        rows = outputs[self.output][0]
        likely = rows[:, 4] >= threshold  # a score is this times a probability
        rows, cells = rows[likely].astype(np.float64), self._cells[likely]
        centres = (rows[:, :2] + cells[:, :2]) * cells[:, 2:]
        sizes = np.exp(np.minimum(rows[:, 2:4], _MAX_LOG_SIZE)) * cells[:, 2:]
        boxes = np.hstack([centres - sizes / 2, centres + sizes / 2])
        return boxes, rows[:, 4] * rows[:, 5:].max(axis=1), rows[:, 5:].argmax(axis=1)

"""YOLOX: a row for each cell of the grids, with the box usually still relative to its cell."""

import numpy as np

from ...frames import Preprocessing
from ...graph import Model
from ...settings import Settings
from .family import (
    Candidates,
    DetectorFamily,
    Outputs,
    corners,
    decoding_ops,
    first_output,
    grid_cells,
)

_MAX_LOG_SIZE = 20


class Yolox(DetectorFamily):
    @staticmethod
    def fits(model: Model) -> bool:
        shape = first_output(model)
        return len(shape) == 3 and shape[2] > 5 and grid_cells(model, shape[1]) is not None

    @staticmethod
    def is_likely(model: Model) -> bool:
        ops = decoding_ops(model)
        return not model.metadata("names") and ("Exp" in ops or not ops & {"Mul", "Sub", "TopK"})

    def __init__(self, model: Model, settings: Settings) -> None:
        super().__init__(model, settings)
        _, count, columns = first_output(model)
        self.class_count = columns - 5
        self.recipe = Preprocessing(
            self.width, self.height, "top_left", "linear", "bgr", (0,), (1 / 255,)
        )
        decoded_in_graph = decoding_ops(model) & {"Exp", "Sub"}
        self._cells = None if decoded_in_graph else grid_cells(model, count)

    def candidates(self, outputs: Outputs, threshold: float) -> Candidates:
        rows = outputs[self.outputs[0]][0]
        likely = rows[:, 4] >= threshold  # a score is this times a probability
        rows = rows[likely].astype(np.float64)
        centres, sizes = rows[:, :2], rows[:, 2:4]
        if self._cells is not None:
            cells = self._cells[likely]
            centres = (centres + cells[:, :2]) * cells[:, 2:]
            sizes = np.exp(np.minimum(sizes, _MAX_LOG_SIZE)) * cells[:, 2:]
        return (
            corners(centres, sizes),
            rows[:, 4] * rows[:, 5:].max(axis=1),
            rows[:, 5:].argmax(axis=1),
        )

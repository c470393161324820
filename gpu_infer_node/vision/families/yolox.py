"""YOLOX: a row for each cell of the grids, with the box usually still relative to its cell."""

import numpy as np

from ...compiler.head import Head
from ...compiler.source import Outline
from ...frames import Preprocessing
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
    head: Head

    @staticmethod
    def fits(model: Outline) -> bool:
        shape = first_output(model)
        return len(shape) == 3 and shape[2] > 5 and grid_cells(model, shape[1]) is not None

    @staticmethod
    def is_likely(model: Outline) -> bool:
        ops = decoding_ops(model)
        return not model.metadata("names") and ("Exp" in ops or not ops & {"Mul", "Sub", "TopK"})

    def __init__(self, model: Outline, settings: Settings) -> None:
        super().__init__(model, settings)
        _, count, columns = first_output(model)
        self.class_count = columns - 5
        self.head = Head(self.outputs[0], count, has_objectness=True)
        self.recipe = Preprocessing(
            self.width, self.height, "top_left", "linear", "bgr", (0,), (1 / 255,)
        )
        decoded_in_graph = decoding_ops(model) & {"Exp", "Sub"}
        self._cells = None if decoded_in_graph else grid_cells(model, count)

    def candidates(self, outputs: Outputs, threshold: float) -> Candidates:
        places, boxes, scores, classes = self.head.likely_cells(outputs, threshold)
        centres, sizes = boxes[:, :2], boxes[:, 2:]
        if self._cells is not None:
            cells = self._cells[places]
            centres = (centres + cells[:, :2]) * cells[:, 2:]
            sizes = np.exp(np.minimum(sizes, _MAX_LOG_SIZE)) * cells[:, 2:]
        return corners(centres, sizes), scores, classes

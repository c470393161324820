"""YOLOv5: three anchors a cell, each a row of centre, size, objectness and class scores."""

from ...graph import Model
from ...settings import Settings
from .family import (
    Candidates,
    DetectorFamily,
    Outputs,
    corners,
    first_output,
    grid_cells,
    ultralytics_recipe,
)


class YoloV5(DetectorFamily):
    @staticmethod
    def fits(model: Model) -> bool:
        shape = first_output(model)
        return len(shape) == 3 and shape[2] > 5 and grid_cells(model, shape[1] / 3) is not None

    def __init__(self, model: Model, settings: Settings) -> None:
        super().__init__(model, settings)
        self.class_count, self.recipe = first_output(model)[2] - 5, ultralytics_recipe(self)

    def candidates(self, outputs: Outputs, threshold: float) -> Candidates:
        rows = outputs[self.outputs[0]][0]
        rows = rows[rows[:, 4] >= threshold].astype(float)  # a score is this times a probability
        classes = rows[:, 5:]
        return (
            corners(rows[:, :2], rows[:, 2:4]),
            rows[:, 4] * classes.max(axis=1),
            classes.argmax(axis=1),
        )

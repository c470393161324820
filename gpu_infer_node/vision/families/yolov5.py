"""YOLOv5: three anchors a cell, each a row of centre, size, objectness and class scores."""

from ...compiler.head import Head
from ...compiler.source import Outline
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
    head: Head

    @staticmethod
    def fits(model: Outline) -> bool:
        shape = first_output(model)
        return len(shape) == 3 and shape[2] > 5 and grid_cells(model, shape[1] / 3) is not None

    def __init__(self, model: Outline, settings: Settings) -> None:
        super().__init__(model, settings)
        self.class_count, self.recipe = first_output(model)[2] - 5, ultralytics_recipe(self)
        self.head = Head(self.outputs[0], first_output(model)[1], has_objectness=True)

    def candidates(self, outputs: Outputs, threshold: float) -> Candidates:
        _, boxes, scores, classes = self.head.likely_cells(outputs, threshold)
        return corners(boxes[:, :2], boxes[:, 2:]), scores, classes

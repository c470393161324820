"""YOLOv8, 11 and 26: a column for each cell, of centre, size and class scores."""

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


def _cell_axis(model: Outline) -> int | None:
    """Some tools transpose the output."""
    shape = first_output(model)
    axes = (2, 1) if len(shape) == 3 else ()
    return next(
        (a for a in axes if shape[3 - a] > 4 and grid_cells(model, shape[a]) is not None), None
    )


class YoloV8(DetectorFamily):
    head: Head

    @staticmethod
    def fits(model: Outline) -> bool:
        return _cell_axis(model) is not None

    @staticmethod
    def is_likely(model: Outline) -> bool:
        names = model.metadata("names")
        counted = isinstance(names, (dict, list)) and len(names) == first_output(model)[2] - 4
        return counted or _cell_axis(model) == 2

    def __init__(self, model: Outline, settings: Settings) -> None:
        super().__init__(model, settings)
        in_columns = _cell_axis(model) == 2
        cells, numbers = first_output(model)[:0:-1] if in_columns else first_output(model)[1:]
        self.class_count = numbers - 4
        self.head = Head(self.outputs[0], cells, has_objectness=False, in_columns=in_columns)
        self.recipe = ultralytics_recipe(self)

    def candidates(self, outputs: Outputs, threshold: float) -> Candidates:
        _, boxes, scores, classes = self.head.likely_cells(outputs, threshold)
        return corners(boxes[:, :2], boxes[:, 2:]), scores, classes

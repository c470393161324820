"""YOLOv8, 11 and 26: a column for each cell, of centre, size and class scores."""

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


def _cell_axis(model: Model) -> int | None:
    """Some tools transpose the output."""
    shape = first_output(model)
    axes = (2, 1) if len(shape) == 3 else ()
    return next(
        (a for a in axes if shape[3 - a] > 4 and grid_cells(model, shape[a]) is not None), None
    )


class YoloV8(DetectorFamily):
    @staticmethod
    def fits(model: Model) -> bool:
        return _cell_axis(model) is not None

    @staticmethod
    def is_likely(model: Model) -> bool:
        names = model.metadata("names")
        counted = isinstance(names, (dict, list)) and len(names) == first_output(model)[2] - 4
        return counted or _cell_axis(model) == 2

    def __init__(self, model: Model, settings: Settings) -> None:
        super().__init__(model, settings)
        self._transposed = _cell_axis(model) == 1
        self.class_count = first_output(model)[1 + self._transposed] - 4
        self.recipe = ultralytics_recipe(self)

    def candidates(self, outputs: Outputs, threshold: float) -> Candidates:
        table = outputs[self.outputs[0]][0]
        table = table.T if self._transposed else table
        rows = table[:, table[4:].max(axis=0) >= threshold].T.astype(float)
        return (
            corners(rows[:, :2], rows[:, 2:4]),
            rows[:, 4:].max(axis=1),
            rows[:, 4:].argmax(axis=1),
        )

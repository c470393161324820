"""Ultralytics models with top-k or NMS in the graph: finished rows of corners, score and class."""

from ...compiler.source import Outline
from ...settings import Settings
from .family import Candidates, DetectorFamily, Outputs, first_output, ultralytics_recipe


class EndToEnd(DetectorFamily):
    needs_nms = False

    @staticmethod
    def fits(model: Outline) -> bool:
        shape, ops = first_output(model), {node.op_type for node in model.operators}
        selects = bool(ops & {"TopK", "NonMaxSuppression"})
        # RT-DETR's rows look alike, but hold other numbers.
        return len(shape) == 3 and shape[2] == 6 and selects and "GridSample" not in ops

    def __init__(self, model: Outline, settings: Settings) -> None:
        super().__init__(model, settings)
        names = model.metadata("names")
        self.class_count = len(names) if isinstance(names, (dict, list)) else 0
        self.recipe = ultralytics_recipe(self)

    def candidates(self, outputs: Outputs, threshold: float) -> Candidates:
        rows = outputs[self.outputs[0]][0].astype(float)
        return rows[:, :4], rows[:, 4], rows[:, 5].round().astype(int)

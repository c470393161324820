"""DETR: for each query, class logits that end with "no object", and a box in image shares."""

from ...compiler.source import Outline
from ...frames import Preprocessing
from ...settings import Settings
from .family import (
    IMAGENET_MEAN,
    IMAGENET_STD,
    Candidates,
    DetectorFamily,
    Outputs,
    corners,
    softmax,
)


def _logits_and_boxes(model: Outline) -> list[str]:
    names = list(model.outputs)[:2]
    return sorted(names, key=lambda name: ("box" in name.lower(), model.outputs[name][-1:] == (4,)))


class Detr(DetectorFamily):
    needs_nms = False

    @staticmethod
    def fits(model: Outline) -> bool:
        shapes = [model.outputs[name] for name in _logits_and_boxes(model)]
        if len(shapes) != 2 or len(shapes[0]) != 3 or shapes[1] != (*shapes[0][:2], 4):
            return False
        # Without attention it is an SSD or the like. With GridSample it is a deformable DETR, whose
        # logits mean something else.
        ops = {node.op_type for node in model.operators}
        return bool(ops & {"Attention", "MatMul"}) and "GridSample" not in ops

    def __init__(self, model: Outline, settings: Settings) -> None:
        super().__init__(model, settings)
        self.outputs = _logits_and_boxes(model)
        self.class_count = model.outputs[self.outputs[0]][2] - 1
        self.recipe = Preprocessing(
            self.width, self.height, "stretch", "linear", "rgb", IMAGENET_MEAN, IMAGENET_STD
        )

    def candidates(self, outputs: Outputs, threshold: float) -> Candidates:
        logits, boxes = (outputs[name][0].astype(float) for name in self.outputs)
        classes, size = softmax(logits)[:, :-1], (self.width, self.height)
        return (
            corners(boxes[:, :2] * size, boxes[:, 2:] * size),
            classes.max(axis=1),
            classes.argmax(axis=1),
        )

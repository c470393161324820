"""A classifier with one score a class, fed as ImageNet models are unless it is Ultralytics'."""

import math
from dataclasses import replace

import numpy as np

from ...compiler.source import Outline
from ...frames import Preprocessing
from ...settings import Settings
from ...zoo import MODELS
from .family import (
    IMAGENET_MEAN,
    IMAGENET_STD,
    ClassifierFamily,
    Outputs,
    first_output,
    plain_op,
    producers,
    softmax,
)

_USUAL_CROP_FRACTION = 0.875
# Probabilities are still probabilities after these.
_KEEPING = {
    *("Cast", "DequantizeLinear", "Flatten", "Identity", "QuantizeLinear", "Reshape", "Squeeze"),
    *("Clip", "Concat", "Dropout", "Gather", "Slice", "Transpose", "Unsqueeze"),
    *("Add", "Div", "Mean", "Mul", "Sum"),  # as when several heads are averaged
    *("AveragePool", "GlobalAveragePool", "GlobalMaxPool", "MaxPool", "ReduceMax", "ReduceMean"),
}


def _gives_probabilities(model: Outline) -> bool:
    """Whether a softmax or sigmoid makes the output, and is not just a gate on the way to it."""
    made_by = {name: node for name, node in producers(model).items() if node.op_type != "Constant"}
    node = made_by.get(next(iter(model.outputs)))
    while node and plain_op(node) in _KEEPING:
        sources = [name for name in node.inputs if name in made_by]
        if plain_op(node) == "Mul" and len(sources) > 1:
            return False
        node = made_by.pop(sources[0]) if sources else None
    return bool(node and plain_op(node) in ("Exp", "HardSigmoid", "Sigmoid", "Softmax"))


class PlainClassifier(ClassifierFamily):
    @staticmethod
    def fits(model: Outline) -> bool:
        shape, ops = first_output(model), {node.op_type for node in model.operators}
        is_row = len(shape) != 3 and math.prod(shape) == max(shape, default=0) > 0
        # A lone number could as well be a steering angle.
        is_scores = is_row and (max(shape) > 1 or _gives_probabilities(model))
        return is_scores and "NonMaxSuppression" not in ops

    def __init__(self, model: Outline, settings: Settings) -> None:
        super().__init__(model, settings)
        self.class_count = max(first_output(model))
        self._gives_probabilities = _gives_probabilities(model)
        named = MODELS.get(model.graph_name)  # a fetched file says what it is, wherever it is
        crop_fraction = named.crop_fraction if named else _USUAL_CROP_FRACTION
        recipe = Preprocessing(
            self.width,
            self.height,
            "crop",
            "bicubic",
            "rgb",
            IMAGENET_MEAN,
            IMAGENET_STD,
            crop_fraction,
        )
        if model.metadata("task") == "classify":
            recipe = replace(recipe, resampling="bilinear", mean=(0,), std=(1,), crop_fraction=1)
        elif model.metadata("stride") and model.metadata("names"):  # YOLOv5's
            recipe = replace(recipe, resampling="linear", crop_fraction=1)
        self.recipe = recipe

    def probabilities(self, outputs: Outputs) -> np.ndarray:
        scores = outputs[self.outputs[0]].reshape(-1).astype(np.float64)
        return scores if self._gives_probabilities else softmax(scores)

"""A classifier with one score a class, fed as ImageNet models are unless it is Ultralytics'."""

import math
from dataclasses import replace

import numpy as np

from ...frames import Preprocessing
from ...graph import Model
from ...settings import Settings
from ...zoo import MODELS
from .family import (
    IMAGENET_MEAN,
    IMAGENET_STD,
    ClassifierFamily,
    Outputs,
    decoding_ops,
    first_output,
    softmax,
)

_USUAL_CROP_FRACTION = 0.875


class PlainClassifier(ClassifierFamily):
    @staticmethod
    def fits(model: Model) -> bool:
        shape, ops = first_output(model), {node.op_type for node in model.proto.graph.node}
        is_row = len(shape) != 3 and math.prod(shape) == max(shape, default=0) > 1
        return is_row and "NonMaxSuppression" not in ops

    def __init__(self, model: Model, settings: Settings) -> None:
        super().__init__(model, settings)
        self.class_count = max(first_output(model))
        self._gives_probabilities = bool(decoding_ops(model) & {"Sigmoid", "Softmax"})
        named = MODELS.get(model.proto.graph.name)  # a fetched file says what it is, wherever it is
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

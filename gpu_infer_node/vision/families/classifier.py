"""A classifier with one score a class, fed as ImageNet models are."""

import math
from collections.abc import Mapping

import numpy as np

from ...frames import Preprocessing
from ...graph import Model
from ...zoo import MODELS
from .family import ClassifierFamily

IMAGENET_MEAN, IMAGENET_STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
_USUAL_CROP_FRACTION = 0.875


class PlainClassifier(ClassifierFamily):
    @staticmethod
    def matches(model: Model) -> bool:
        shape, *others = model.outputs.values()
        return not others and len(shape) >= 2 and shape[1] > 1 and math.prod(shape[2:]) == 1

    def __init__(self, model: Model) -> None:
        super().__init__(model)
        graph = model.proto.graph
        self.class_count = model.outputs[self.output][1]
        self._has_softmax = any(node.op_type == "Softmax" for node in graph.node[-2:])
        named = MODELS.get(graph.name)  # a fetched file says what it is, wherever it is copied
        crop_fraction = named.crop_fraction if named else _USUAL_CROP_FRACTION
        self.recipe = Preprocessing(
            self.width,
            self.height,
            "crop",
            "bicubic",
            "rgb",
            IMAGENET_MEAN,
            IMAGENET_STD,
            crop_fraction,
        )

    def probabilities(self, outputs: Mapping[str, np.ndarray]) -> np.ndarray:
        scores = outputs[self.output].reshape(-1).astype(np.float64)
        if self._has_softmax:
            return scores
        odds: np.ndarray = np.exp(scores - scores.max())
        return odds / odds.sum()

"""What a model family provides."""

from abc import ABC, abstractmethod
from collections.abc import Mapping

import numpy as np

from ...frames import Preprocessing
from ...graph import Model


class Family(ABC):
    recipe: Preprocessing
    class_count: int

    def __init__(self, model: Model) -> None:
        self.height, self.width = input_size(model)
        self.output = next(iter(model.outputs))

    @staticmethod
    @abstractmethod
    def matches(model: Model) -> bool: ...


class DetectorFamily(Family):
    @abstractmethod
    def candidates(
        self, outputs: Mapping[str, np.ndarray], threshold: float
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Boxes (x1, y1, x2, y2 in the network's pixels), scores and classes, before NMS."""


class ClassifierFamily(Family):
    @abstractmethod
    def probabilities(self, outputs: Mapping[str, np.ndarray]) -> np.ndarray: ...


def input_size(model: Model) -> tuple[int, int]:
    _, _, height, width = next(iter(model.inputs.values())).shape
    return height, width

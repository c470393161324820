"""What a model family provides, and the clues that families are told apart by."""

from abc import ABC, abstractmethod
from collections.abc import Mapping

import numpy as np

from ...compiler.graph import Shape
from ...compiler.head import Head
from ...compiler.source import Operator, Outline
from ...frames import Preprocessing
from ...settings import Settings

Outputs = Mapping[str, np.ndarray]
Candidates = tuple[np.ndarray, np.ndarray, np.ndarray]

IMAGENET_MEAN, IMAGENET_STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
_STRIDE_SETS = [(8, 16, 32), (8, 16, 32, 64), (4, 8, 16, 32), (16, 32)]


class Family(ABC):
    recipe: Preprocessing
    class_count: int  # 0 if the model does not show it
    head: Head | None = None  # for the GPU to reduce

    def __init__(self, model: Outline, settings: Settings) -> None:
        self.height, self.width = input_size(model)
        self.outputs = list(model.outputs)[:1]  # those that decoding reads

    @staticmethod
    @abstractmethod
    def fits(model: Outline) -> bool:
        """Whether the outputs' shapes could be this family's."""

    @staticmethod
    def is_likely(model: Outline) -> bool:
        """Asked only when several families fit."""
        return True


class DetectorFamily(Family):
    needs_nms = True

    @abstractmethod
    def candidates(self, outputs: Outputs, threshold: float) -> Candidates:
        """Boxes (x1, y1, x2, y2 in the network's pixels), scores and classes.

        Those below the threshold may be left out.
        """


class ClassifierFamily(Family):
    @abstractmethod
    def probabilities(self, outputs: Outputs) -> np.ndarray: ...


def input_size(model: Outline) -> tuple[int, int]:
    _, _, height, width = next(iter(model.inputs.values())).shape
    return height, width


def first_output(model: Outline) -> Shape:
    return next(iter(model.outputs.values()))


def grid_cells(model: Outline, count: float) -> np.ndarray | None:
    """Rows of column, row and stride, if the usual grids over this input have `count` cells."""
    height, width = input_size(model)
    for strides in _STRIDE_SETS:
        sizes = [(-(-height // stride), -(-width // stride)) for stride in strides]
        if sum(rows * columns for rows, columns in sizes) == count:
            grids = [np.indices(size).reshape(2, -1)[::-1].T for size in sizes]
            return np.vstack(
                [np.insert(g, 2, s, axis=1) for g, s in zip(grids, strides, strict=True)]
            )
    return None


def producers(model: Outline) -> dict[str, Operator]:
    return {name: node for node in model.operators for name in node.outputs}


def plain_op(node: Operator) -> str:
    """The same for an operator and its quantised form."""
    return node.op_type.removeprefix("QLinear")


def decoding_ops(model: Outline) -> set[str]:
    """The operators between the last learnt layers and the first output."""
    made_by, ops, pending = producers(model), set[str](), list(model.outputs)[:1]
    # A dynamically quantised layer ends with a Cast, and a Mul by a scale from its input's range.
    sums = {name for name, node in made_by.items() if node.op_type.endswith("Integer")}
    sums |= {name for name, node in made_by.items() if sums.intersection(node.inputs)}
    while pending:
        node = made_by.pop(pending.pop(), None)
        if not node or sums.intersection(node.inputs):
            continue
        if not any(word in node.op_type for word in ("Conv", "Gemm", "MatMul")):
            ops.add(op := plain_op(node))
            pending += (
                node.inputs if op in ("Add", "Concat", "Mul", "ScatterND") else node.inputs[:1]
            )
    return ops


def ultralytics_recipe(family: Family) -> Preprocessing:
    return Preprocessing(family.width, family.height, "letterbox", "linear", "rgb", (0,), (1,))


def corners(centres: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    return np.concatenate([centres - sizes / 2, centres + sizes / 2], axis=1)


def softmax(scores: np.ndarray) -> np.ndarray:
    odds: np.ndarray = np.exp(scores - scores.max(axis=-1, keepdims=True))
    return odds / odds.sum(axis=-1, keepdims=True)

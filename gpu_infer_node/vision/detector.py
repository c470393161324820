"""Boxes in the camera's pixels."""

from dataclasses import dataclass

import cv2
import numpy as np

from ..engine import Inference
from ..errors import GpuInferError
from ..settings import Settings, User
from .families import DetectorFamily
from .task import Task


@dataclass(frozen=True)
class Detection:
    label: str
    class_index: int
    score: float
    box: tuple[float, float, float, float]  # x1, y1, x2, y2


class Detector(Task[Detection]):
    """Finds objects. Keywords are the settings; it may be called from any thread."""

    name, default_model, user = "detector", "yolox-nano", User.DETECTOR
    family: DetectorFamily

    def decode(self, inference: Inference, settings: Settings) -> list[Detection]:
        threshold, form = settings.confidence_threshold, inference.frame.format
        boxes, scores, classes = self.family.candidates(inference.outputs, threshold)
        if classes.max(initial=0) >= len(self.labels):
            raise GpuInferError(
                f"The model gives class {classes.max()}, but there are {len(self.labels)} labels: "
                "set labels to a file with one for each class."
            )
        clipped = self.recipe.place(form.width, form.height).to_frame(boxes)
        clipped = np.minimum(np.maximum(clipped, 0), (form.width, form.height) * 2)
        in_view = (clipped[:, 2] > clipped[:, 0]) & (clipped[:, 3] > clipped[:, 1])
        (kept,) = ((scores >= threshold) & in_view & self.wanted(classes, settings)).nonzero()
        if self.family.needs_nms:
            kept = kept[_suppress(boxes[kept], scores[kept], classes[kept], settings.nms_threshold)]
        kept = kept[(-scores[kept]).argsort(kind="stable")][: settings.max_detections]
        rows = zip(*(column[kept].tolist() for column in (classes, scores, clipped)), strict=True)
        return [
            Detection(self.labels[index], index, score, tuple(box)) for index, score, box in rows
        ]


def _suppress(
    boxes: np.ndarray, scores: np.ndarray, classes: np.ndarray, overlap: float
) -> list[int]:
    """The places of the boxes that survive NMS within their own class."""
    rectangles = np.concatenate([boxes[:, :2], boxes[:, 2:] - boxes[:, :2]], axis=1)
    survivors: list[int] = []
    for index in sorted(set(classes.tolist())):
        (members,) = (classes == index).nonzero()
        chosen = cv2.dnn.NMSBoxes(
            rectangles[members].tolist(), scores[members].tolist(), 0, overlap
        )
        survivors += members[np.asarray(chosen, int).reshape(-1)].tolist()
    return survivors

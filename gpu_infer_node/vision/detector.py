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
        clipped = clipped.clip(0, (form.width, form.height) * 2)
        in_view = (clipped[:, 2:] > clipped[:, :2]).all(axis=1)
        kept = np.flatnonzero((scores >= threshold) & in_view & self.wanted(classes, settings))
        if self.family.needs_nms:
            kept = kept[_suppress(boxes[kept], scores[kept], classes[kept], settings.nms_threshold)]
        kept = kept[np.argsort(-scores[kept], kind="stable")]
        return [
            Detection(
                self.labels[classes[i]],
                int(classes[i]),
                float(scores[i]),
                tuple(clipped[i].tolist()),
            )
            for i in kept[: settings.max_detections]
        ]


def _suppress(
    boxes: np.ndarray, scores: np.ndarray, classes: np.ndarray, overlap: float
) -> list[int]:
    """The places of the boxes that survive NMS within their own class."""
    rectangles = np.hstack([boxes[:, :2], boxes[:, 2:] - boxes[:, :2]])
    survivors: list[int] = []
    for index in np.unique(classes):
        members = np.flatnonzero(classes == index)
        chosen = cv2.dnn.NMSBoxes(
            rectangles[members].tolist(), scores[members].tolist(), 0, overlap
        )
        survivors += members[np.asarray(chosen, int).reshape(-1)].tolist()
    return survivors

"""From frames to boxes and classes."""

from typing import Any

from .classifier import Classification, Classifier
from .detector import Detection, Detector
from .recognition import recognise
from .task import Task

__all__ = ["Classification", "Classifier", "Detection", "Detector", "Task", "open_task"]


def open_task(**chosen: Any) -> Task[Any]:
    """A Detector or a Classifier, whichever the model is."""
    settings = Detector.configure(chosen)
    task = Detector if recognise(settings).task == Detector.name else Classifier
    return task(**chosen | {"board": settings.board, "model": settings.model})

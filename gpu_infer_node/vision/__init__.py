"""From frames to boxes and classes."""

from typing import Any

from .. import zoo
from ..engine import configure
from ..graph import Model
from .classifier import Classification, Classifier
from .detector import Detection, Detector
from .families import recognise
from .task import Task, task_of

__all__ = ["Classification", "Classifier", "Detection", "Detector", "Task", "open_task"]


def open_task(**chosen: Any) -> Task[Any]:
    """A Detector or a Classifier, whichever the model is."""
    settings = configure(chosen, Detector.name)
    model = Model.read(zoo.locate(settings.model or Detector.default_model), settings.input_size)
    is_detector = task_of(recognise(model, settings.model_type)) == Detector.name
    return (Detector if is_detector else Classifier)(**chosen | {"board": settings.board})

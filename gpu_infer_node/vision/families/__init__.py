"""Model families: how each is recognised, fed and decoded. A family is one file and one row."""

from .classifier import PlainClassifier
from .detr import Detr
from .end_to_end import EndToEnd
from .family import ClassifierFamily, DetectorFamily, Family
from .yolov2 import YoloV2
from .yolov5 import YoloV5
from .yolov8 import YoloV8
from .yolox import Yolox

__all__ = ["FAMILIES", "ClassifierFamily", "DetectorFamily", "Family"]

# By the name that `model_type` takes.
FAMILIES: dict[str, type[Family]] = {
    "yolov8": YoloV8,
    "yolov5": YoloV5,
    "end2end": EndToEnd,
    "yolox": Yolox,
    "yolov2": YoloV2,
    "detr": Detr,
    "classifier": PlainClassifier,
}

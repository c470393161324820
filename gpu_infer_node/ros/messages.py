"""Results and pictures as ROS messages."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from diagnostic_msgs.msg import DiagnosticStatus, KeyValue
from sensor_msgs.msg import Image
from vision_msgs import msg as vision


def hypothesis(result: Any, class_id_format: str) -> vision.ObjectHypothesis:
    class_id = result.label if class_id_format == "name" else str(result.class_index)
    return vision.ObjectHypothesis(class_id=class_id, score=result.score)


def detections(
    header: Any, results: Sequence[Any], class_id_format: str
) -> vision.Detection2DArray:
    message = vision.Detection2DArray(header=header)
    for result in results:
        left, top, right, bottom = result.box
        detection = vision.Detection2D(header=header)
        box, centre = detection.bbox, detection.bbox.center.position
        centre.x, centre.y = (left + right) / 2, (top + bottom) / 2
        box.size_x, box.size_y = right - left, bottom - top
        guess = vision.ObjectHypothesisWithPose(hypothesis=hypothesis(result, class_id_format))
        detection.results.append(guess)
        message.detections.append(detection)
    return message


def classification(
    header: Any, results: Sequence[Any], class_id_format: str
) -> vision.Classification:
    guesses = [hypothesis(result, class_id_format) for result in results]
    return vision.Classification(header=header, results=guesses)


def label_info(stamp: Any, labels: Sequence[str], threshold: float) -> vision.LabelInfo:
    classes = [
        vision.VisionClass(class_id=index, class_name=name) for index, name in enumerate(labels)
    ]
    message = vision.LabelInfo(class_map=classes, threshold=threshold)
    message.header.stamp = stamp
    return message


def vision_info(stamp: Any, model: str, labels_topic: str) -> vision.VisionInfo:
    message = vision.VisionInfo(method=model, database_location=labels_topic)
    message.header.stamp = stamp
    return message


def status(
    name: str, level: bytes, text: str, device: str, values: Mapping[str, Any]
) -> DiagnosticStatus:
    pairs = [
        KeyValue(key=key, value=f"{value:.3f}" if isinstance(value, float) else str(value))
        for key, value in values.items()
    ]
    return DiagnosticStatus(name=name, level=level, message=text, hardware_id=device, values=pairs)


def image(header: Any, bgr: np.ndarray) -> Image:
    height, width = bgr.shape[:2]
    message = Image(header=header, height=height, width=width, encoding="bgr8", step=3 * width)
    message.data.frombytes(bgr.tobytes())  # assigning would check every byte in Python
    return message

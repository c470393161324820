"""Camera images in, vision_msgs/Detection2DArray out."""

from vision_msgs.msg import Detection2DArray

from ..vision import Detector
from . import messages
from .vision_node import VisionNode


class DetectorNode(VisionNode):
    task_class = Detector
    result_type, result_topic = Detection2DArray, "detections"
    to_message = staticmethod(messages.detections)

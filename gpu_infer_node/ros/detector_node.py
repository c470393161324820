"""Camera images in, vision_msgs/Detection2DArray out."""

from vision_msgs.msg import Detection2DArray

from ..vision import Detector
from . import messages
from .stream import ResultTopic
from .vision_node import VisionNode


class DetectorNode(VisionNode):
    task_class = Detector
    result_topic = ResultTopic("detections", Detection2DArray, messages.detections)

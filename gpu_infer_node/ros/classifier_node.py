"""Camera images in, vision_msgs/Classification out."""

from vision_msgs.msg import Classification

from ..vision import Classifier
from . import messages
from .vision_node import VisionNode


class ClassifierNode(VisionNode):
    task_class = Classifier
    result_type, result_topic = Classification, "classification"
    to_message = staticmethod(messages.classification)

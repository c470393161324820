"""Camera images in, vision_msgs/Classification out."""

from vision_msgs.msg import Classification

from ..vision import Classifier
from . import messages
from .stream import ResultTopic
from .vision_node import VisionNode


class ClassifierNode(VisionNode):
    task_class = Classifier
    result_topic = ResultTopic("classification", Classification, messages.classification)

"""Networks as ONNX graphs, built from their weights' names and shapes without PyTorch."""

from .detr import detr
from .network import Network
from .timm import mobilenet_v3_small, resnet

__all__ = ["Network", "detr", "mobilenet_v3_small", "resnet"]

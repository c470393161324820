"""ONNX in, a small plain graph out."""

from .graph import Graph, Node, Shape, Step
from .layout import Layout
from .model import Model

__all__ = ["Graph", "Layout", "Model", "Node", "Shape", "Step"]

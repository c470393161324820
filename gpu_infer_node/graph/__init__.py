"""ONNX in, a small plain graph out."""

from .graph import Axis, Graph, Node, Shape, Step
from .layout import Layout
from .model import Model

__all__ = ["Axis", "Graph", "Layout", "Model", "Node", "Shape", "Step"]

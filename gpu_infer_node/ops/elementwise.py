"""Activations and arithmetic that could not be fused into the layer before them."""

from ..backends import Kernel
from .layer import Layer


def elementwise(layer: Layer) -> list[Kernel]:
    reads = {"src": layer.tensor(layer.node.inputs[0])}
    return [layer.kernel("elementwise", layer.out.size, reads)]

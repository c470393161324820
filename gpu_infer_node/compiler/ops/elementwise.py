"""Activations and arithmetic that could not be fused into the layer before them."""

from ...backends import Kernel
from .layer import Layer


def elementwise(layer: Layer) -> list[Kernel]:
    return [layer.kernel("elementwise", layer.out.size, {"src": layer.source()})]

"""Max and average pooling."""

from ...backends import Kernel
from ..graph import Axis
from .layer import LOAD_COST, Layer, image_sizes


def pool(layer: Layer, how: str, y: Axis, x: Axis) -> list[Kernel]:
    reads, cost = {"src": layer.source()}, LOAD_COST * x.size * y.size
    sizes = image_sizes(layer.src, layer.out)
    return [layer.kernel("pool", layer.out.size, reads, cost=cost, sizes=sizes, how=how, y=y, x=x)]

"""Operators: a graph node in, candidate kernels out, best first. The last is the simple one."""

import inspect
from collections.abc import Callable

from ..backends import Kernel
from ..errors import NoKernelError
from ..graph import Graph
from .conv import conv
from .elementwise import elementwise
from .layer import Blocking, Layer
from .move import move
from .pool import average_pool, max_pool

__all__ = ["OPERATORS", "Blocking", "Layer", "candidates", "check_supported"]

# The graph's rewrites turn activations and arithmetic into Elementwise, operators that only
# rearrange into Move, Gemm into Conv and global pools into these.
OPERATORS: dict[str, Callable[..., list[Kernel]]] = {
    "AveragePool": average_pool,
    "Conv": conv,
    "Elementwise": elementwise,
    "MaxPool": max_pool,
    "Move": move,
}


def candidates(layer: Layer) -> list[Kernel]:
    node = layer.node
    layer.require(node.op in OPERATORS)
    layer.require(len(node.outputs) == 1, "with several outputs")
    operator = OPERATORS[node.op]
    if unknown := node.attributes.keys() - inspect.signature(operator).parameters.keys():
        raise NoKernelError(f"{layer} has no kernel with {', '.join(sorted(unknown))}")
    return operator(layer, **node.attributes)


def check_supported(graph: Graph, blocking: Blocking) -> None:
    """Raises NoKernelError for the first node that has no kernel."""
    for node in graph.nodes:
        if node.op != "Move" or not node.attributes["join"]:
            candidates(Layer(graph, node, blocking, "float32"))

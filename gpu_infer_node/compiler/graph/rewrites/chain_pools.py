"""Max pools of growing size over one image, as in a YOLO's SPP, each build on the one before."""

from dataclasses import replace

from ..graph import Graph, Node


def chain_pools(graph: Graph) -> None:
    largest: dict[str, tuple[str, int]] = {}  # by input: the pool's output, and its reach
    for node in graph.nodes:
        source = node.inputs[0]
        before, reached = largest.get(source, (source, 0))
        if (reach := _reach(node)) > reached:
            largest[source], more = (node.output, reach), reach - reached
            axis = replace(node.attributes["x"], size=2 * more + 1, before=more, after=more)
            node.inputs, node.attributes = [before], node.attributes | dict(y=axis, x=axis)


def _reach(node: Node) -> int:
    """Of a square, centred window that keeps the image's size; else 0."""
    if node.op != "Pool" or node.attributes["how"] != "max":
        return 0
    x = node.attributes["x"]
    centred = x == node.attributes["y"] and x.size == 2 * x.before + 1 and x.before == x.after
    return int(x.before) if centred and x.stride == x.dilation == 1 else 0

"""Each move learns whether placing its tensors well would leave it nothing to do."""

from ..graph import Graph
from ..placement import is_join, window_start


def find_views(graph: Graph) -> None:
    for node in graph.nodes:
        if node.op == "Move":
            node.attributes |= {"window": window_start(graph, node), "join": is_join(graph, node)}

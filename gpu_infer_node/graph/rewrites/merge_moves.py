"""A chain of moves becomes one, unless its last link costs nothing as a view."""

import numpy as np

from ..graph import Graph, Node
from ..placement import MAX_SOURCES, is_join, numbered


def merge_moves(graph: Graph) -> None:
    producers = graph.private_producers()
    for node in graph.nodes:
        if node.op != "Move":
            continue
        moves = {
            name: producers[name]
            for name in node.inputs
            if name in producers and producers[name].op == "Move"
        }
        if moves and not (len(node.inputs) > 1 and is_join(graph, node)):
            _absorb(graph, node, moves)


def _absorb(graph: Graph, node: Node, moves: dict[str, Node]) -> None:
    reached = (moves[name].inputs if name in moves else [name] for name in node.inputs)
    sources = list(dict.fromkeys(name for names in reached for name in names))
    if len(sources) > MAX_SOURCES:
        return
    positions = dict(zip(sources, numbered(graph, sources), strict=True))

    def follow(move: Node) -> np.ndarray:
        inputs = [follow(moves[name]) if move is node and name in moves else positions[name]
                  for name in move.inputs]  # fmt: skip
        return np.concatenate(inputs, axis=None)[move.attributes["index"]]

    node.attributes, node.inputs = {"index": follow(node)}, sources

"""A chain of moves becomes one, unless its last link costs nothing as a view."""

import numpy as np

from ..graph import Graph, Node
from ..placement import MAX_SOURCES, is_join, numbered, window_start


def merge_moves(graph: Graph) -> None:
    producers = graph.private_producers() | _only_gathered_from(graph)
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


def _only_gathered_from(graph: Graph) -> dict[str, Node]:
    """The moves of one tensor whose several readers are all moves that must copy anyway."""
    uses = graph.uses()

    def copies(reader: Node) -> bool:
        is_move = reader.op == "Move"
        return is_move and window_start(graph, reader) is None and not is_join(graph, reader)

    return {
        node.output: node
        for node in graph.nodes
        if node.op == "Move" and len(node.inputs) == 1 and uses[node.output] > 1
        if node.output not in graph.outputs
        if all(copies(reader) for reader in graph.nodes if node.output in reader.reads)
    }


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

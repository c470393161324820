"""The two convolutions that open a CSP block read one input, and so become one dispatch.

One goes straight to the end of the block's concat. The merged result is laid there with that
branch first, and the concat becomes a view of a longer one.
"""

import numpy as np

from ..graph import Graph, Node
from ..placement import is_join, numbered


def merge_branches(graph: Graph) -> None:
    producers = graph.private_producers()
    for join in [node for node in graph.nodes if node.op == "Move" and len(node.inputs) == 2]:
        last = producers.get(join.inputs[1])
        if not last or not _can_merge(graph, last) or len(graph.shapes[join.output]) != 4:
            continue
        twins = (n for n in graph.nodes if _is_twin(graph, n, last) and n.output not in join.inputs)
        if (twin := next(twins, None)) and _joins_channels(graph, join):
            _merge(graph, join, last, twin)


def _merge(graph: Graph, join: Node, last: Node, twin: Node) -> None:
    def stacked(place: int) -> str:
        parts = [graph.constants[conv.inputs[place]] for conv in (last, twin)]
        return graph.add_constant(last.inputs[place], np.concatenate(parts))

    def widened(name: str) -> str:
        _, channels, *sides = graph.shapes[name]
        return graph.add_tensor(name, (1, channels + graph.shapes[twin.output][1], *sides))

    def insert(node: Node, *before: Node) -> None:
        at = next(at for at, other in enumerate(graph.nodes) if any(other is b for b in before))
        graph.nodes.insert(at, node)

    def become_view(node: Node, of: str, channels: slice) -> None:
        index = numbered(graph, [of])[0][:, channels]
        node.op, node.inputs, node.attributes, node.epilogue = "Move", [of], {"index": index}, []

    both, whole = widened(last.output), widened(join.output)
    inputs, parts = [last.inputs[0], stacked(1), stacked(2)], [join.inputs[0], both]
    insert(Node("Conv", inputs, [both], last.attributes, last.epilogue), last, twin)
    insert(Node("Move", parts, [whole], {"index": np.hstack(numbered(graph, parts))}), join)
    become_view(twin, both, slice(graph.shapes[last.output][1], None))
    become_view(join, whole, slice(graph.shapes[join.output][1]))


def _can_merge(graph: Graph, node: Node) -> bool:
    if node.op != "Conv" or node.attributes["group"] != 1 or any(s.operand for s in node.epilogue):
        return False
    batch, channels, *_ = graph.shapes[node.output]
    return batch == 1 and channels % 4 == 0


def _is_twin(graph: Graph, node: Node, other: Node) -> bool:
    if node is other or node.inputs[0] != other.inputs[0] or not _can_merge(graph, node):
        return False
    same_sides = graph.shapes[node.output][2:] == graph.shapes[other.output][2:]
    return same_sides and (node.attributes, node.epilogue) == (other.attributes, other.epilogue)


def _joins_channels(graph: Graph, join: Node) -> bool:
    sides = {graph.shapes[name][2:] for name in (*join.inputs, join.output)}
    return len(sides) == 1 and graph.shapes[join.output][0] == 1 and is_join(graph, join)

"""A global pool is an ordinary one with a large window, or two: rows first, then the column."""

from ..graph import Graph, Node

_WINDOWED = {"GlobalAveragePool": "AveragePool", "GlobalMaxPool": "MaxPool"}
# Past this, one thread a slice is slow, and its loop nears the 65,535 turns that llvmpipe allows.
_MAX_SINGLE_WINDOW = 256


def global_pool_as_windows(graph: Graph) -> None:
    nodes = []
    for node in graph.nodes:
        if node.op not in _WINDOWED or len(graph.shapes[node.output]) != 4:
            nodes.append(node)
            continue
        op, source = _WINDOWED[node.op], node.inputs[0]
        batch, channels, height, width = graph.shapes[source]
        if height * width > _MAX_SINGLE_WINDOW:
            source = graph.add_tensor(node.output, (batch, channels, height, 1))
            nodes.append(Node(op, node.inputs, [source], {"kernel_shape": [1, width]}))
        nodes.append(Node(op, [source], node.outputs, {"kernel_shape": graph.shapes[source][2:]}))
    graph.nodes = nodes

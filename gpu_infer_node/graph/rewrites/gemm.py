"""A Gemm with constant weights is a 1x1 convolution over one-pixel images."""

import numpy as np

from ..graph import Graph, Node


def gemm_as_conv(graph: Graph) -> None:
    nodes = []
    for node in graph.nodes:
        fits = node.op == "Gemm" and all(name in graph.constants for name in node.reads[1:])
        nodes += _convolution(graph, node, **node.attributes) if fits else [node]
    graph.nodes = nodes


def _convolution(
    graph: Graph, node: Node, alpha: float = 1, beta: float = 1, transA: int = 0, transB: int = 0
) -> list[Node]:
    source, result, nodes = node.inputs[0], node.output, []
    if transA:
        source = graph.add_tensor(result, graph.shapes[source][::-1])
        nodes.append(Node("Transpose", node.inputs[:1], [source]))
    rows, columns = graph.shapes[result]
    weights = graph.constants[node.inputs[1]]
    weights = (weights if transB else weights.T) * np.float32(alpha)
    bias = np.asarray(graph.constants.get(node.input(2), np.float32(0)) * np.float32(beta))
    pixels = graph.add_tensor(result, (rows, weights.shape[1], 1, 1))
    product = graph.add_tensor(result, (rows, columns, 1, 1))
    conv = Node("Conv", [pixels, graph.add_constant(result, weights[:, :, None, None])], [product])
    nodes += [graph.reshape(source, pixels), conv]
    if bias.ndim < 2 or bias.shape[0] == 1:
        conv.inputs.append(graph.add_constant(result, np.broadcast_to(bias, (1, columns))[0]))
        return [*nodes, graph.reshape(product, result)]
    unbiased = graph.add_tensor(result, (rows, columns))
    add = Node("Add", [unbiased, graph.add_constant(result, bias)], [result])
    return [*nodes, graph.reshape(product, unbiased), add]

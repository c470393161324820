"""Batch norm goes into the convolution before it, or else becomes a multiply and an add."""

import numpy as np

from ..graph import Graph, Node


def fold_batch_norm(graph: Graph) -> None:
    producers, nodes = graph.private_producers(), []
    for node in graph.nodes:
        if not _is_inference_norm(graph, node):
            nodes.append(node)
            continue
        source, result = node.inputs[0], node.output
        gamma, beta, mean, variance = (graph.constants[name] for name in node.inputs[1:])
        gain = gamma / np.sqrt(variance + np.float32(node.attributes.get("epsilon", 1e-5)))
        bias = beta - mean * gain
        spatial = (1,) * (len(graph.shapes[result]) - 2)
        conv = producers.get(source)
        if conv and conv.op == "Conv" and all(name in graph.constants for name in conv.reads[1:]):
            weights = graph.constants[conv.inputs[1]] * gain.reshape(-1, 1, *spatial)
            bias += graph.constants.get(conv.input(2), 0) * gain
            folded = [graph.add_constant(result, weights), graph.add_constant(result, bias)]
            nodes.append(Node("Conv", [conv.inputs[0], *folded], [result], conv.attributes))
        else:
            scaled = graph.add_tensor(result, graph.shapes[result])
            by, plus = (graph.add_constant(result, x.reshape(-1, *spatial)) for x in (gain, bias))
            nodes += [Node("Mul", [source, by], [scaled]), Node("Add", [scaled, plus], [result])]
    graph.nodes = nodes


def _is_inference_norm(graph: Graph, node: Node) -> bool:
    return (
        node.op == "BatchNormalization"
        and len(node.outputs) == 1
        and not node.attributes.get("training_mode")
        and node.attributes.get("spatial", 1) == 1
        and all(name in graph.constants for name in node.inputs[1:])
    )

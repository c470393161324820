"""A constant gain or offset for each channel, as batch norm is, goes into the weights before it."""

import numpy as np

from ..graph import Graph, Node


def fold_scales(graph: Graph) -> None:
    producers = graph.private_producers()
    for node in graph.nodes:
        before = producers.get(node.inputs[0])
        if node.op != "Elementwise" or not before or before.op not in ("Conv", "Linear"):
            continue
        source, weights, bias = before.inputs
        if (amount := _per_channel(graph, node)) is None:
            continue
        if node.epilogue[0].op == "Mul":
            weights = graph.add_constant(
                weights, graph.constants[weights] * amount[:, None, None, None]
            )
            bias = graph.add_constant(bias, graph.constants[bias] * amount)
        else:
            bias = graph.add_constant(bias, graph.constants[bias] + amount)
        node.op, node.attributes, node.epilogue = before.op, before.attributes, []
        node.inputs = [source, weights, bias]


def _per_channel(graph: Graph, node: Node) -> np.ndarray | None:
    (step,), shape = node.epilogue, graph.shapes[node.output]
    if step.op not in ("Add", "Mul"):
        return None
    if not step.operand:
        return np.array(step.numbers, np.float32)
    axis, amount = 1 if len(shape) == 4 else -1, graph.constants.get(step.operand)
    return amount.reshape(-1) if amount is not None and amount.size == amount.shape[axis] else None

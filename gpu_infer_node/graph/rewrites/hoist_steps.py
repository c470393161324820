"""An activation that follows a convolution's reshaping, as in YOLOv5's head, moves ahead of it."""

import math

from ..graph import Graph


def hoist_steps(graph: Graph) -> None:
    producers = graph.private_producers()
    for node in graph.nodes:
        if node.op != "Elementwise" or any(step.operand for step in node.steps):
            continue
        move = producers.get(node.inputs[0])
        conv = producers.get(move.inputs[0]) if move and move.op == "Move" else None
        if move and conv and conv.op == "Conv" and len(move.inputs) == 1 and not conv.steps:
            shape = graph.shapes[conv.output]
            if math.prod(shape) <= math.prod(graph.shapes[node.output]):
                conv.steps, conv.outputs = node.steps, [graph.add_tensor(conv.output, shape)]
                node.op, node.attributes, node.steps = "Move", move.attributes, []
                node.inputs = [conv.output]

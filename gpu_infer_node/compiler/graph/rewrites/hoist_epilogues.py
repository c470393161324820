"""An activation that follows a convolution's reshaping, as in YOLOv5's head, moves ahead of it."""

import math

from ..graph import Graph


def hoist_epilogues(graph: Graph) -> None:
    producers = graph.private_producers()
    for node in graph.nodes:
        if node.op != "Elementwise" or any(step.operand for step in node.epilogue):
            continue
        move = producers.get(node.inputs[0])
        conv = producers.get(move.inputs[0]) if move and move.op == "Move" else None
        if move and conv and conv.op == "Conv" and len(move.inputs) == 1 and not conv.epilogue:
            shape = graph.shapes[conv.output]
            if math.prod(shape) <= math.prod(graph.shapes[node.output]):
                conv.epilogue, conv.outputs = node.epilogue, [graph.add_tensor(conv.output, shape)]
                node.op, node.attributes, node.epilogue = "Move", move.attributes, []
                node.inputs = [conv.output]

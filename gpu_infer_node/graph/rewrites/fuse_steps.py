"""Elementwise steps join the node that feeds them, which saves a launch and a trip to memory."""

from ..graph import Graph

_TAKES_STEPS = ("Conv", "Elementwise", "Linear", "MatMul", "Reduce")
_MAX_STEPS = 8  # each may bind a texture, and GLES promises 16


def fuse_steps(graph: Graph) -> None:
    producers = graph.private_producers()
    for node in graph.nodes:
        before = producers.get(node.inputs[0]) if node.op == "Elementwise" else None
        if before and before.op in _TAKES_STEPS and len(before.steps) < _MAX_STEPS:
            # The later node takes over, because its operand may not exist any earlier.
            node.op, node.inputs, node.attributes = before.op, before.inputs, before.attributes
            node.steps = before.steps + node.steps

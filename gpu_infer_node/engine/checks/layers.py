"""A graph cut into the smallest parts that the reference can judge."""

from collections.abc import Iterator
from dataclasses import replace

from ...graph import Graph, Node


def parts_of(graph: Graph, launched: list[Node]) -> Iterator[Graph]:
    """A part is a node, with any that make tensors for it that the ONNX file does not have."""
    producers = {node.output: node for node in graph.nodes}
    working = {node.output for node in launched}

    def gather(node: Node) -> dict[str, Node]:
        helpers = [
            producers[name] for name in node.reads if name in graph.added and name in producers
        ]
        return {k: v for helper in helpers for k, v in gather(helper).items()} | {node.output: node}

    for node in graph.nodes:
        if node.output not in graph.added and working.intersection(members := gather(node)):
            reads = dict.fromkeys(name for member in members.values() for name in member.reads)
            inputs = [name for name in reads if name not in members and name not in graph.constants]
            yield replace(graph, nodes=list(members.values()), inputs=inputs, outputs=[node.output])


def title(part: Graph) -> str:
    return node_title(
        max(reversed(part.nodes), key=lambda node: node.op != "Move"), part.outputs[0]
    )


def node_title(node: Node, tensor: str) -> str:
    """As in "Conv+Swish 'p3'"."""
    ops = [node.op] if node.op != "Elementwise" else []
    return f"{'+'.join([*ops, *(step.op for step in node.steps)])} '{tensor}'"

"""x * Sigmoid(x), as exporters write SiLU, becomes one activation."""

from ..graph import Graph


def recognise_silu(graph: Graph) -> None:
    producers = graph.private_producers()
    for node in graph.nodes:
        if node.op != "Mul":
            continue
        for value, gate in (node.inputs, node.inputs[::-1]):
            sigmoid = producers.get(gate)
            if sigmoid and sigmoid.op == "Sigmoid" and sigmoid.inputs == [value]:
                node.op, node.inputs = "Silu", [value]

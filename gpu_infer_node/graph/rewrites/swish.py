"""x * Sigmoid(x), as exporters write SiLU, becomes one step. So does x * HardSigmoid(x)."""

import numpy as np

from ..graph import Graph, Node, Step


def recognise_swish(graph: Graph) -> None:
    producers = graph.private_producers()
    for node in graph.nodes:
        gate = producers.get(node.inputs[0])
        if not gate or {node.op, gate.op} != {"Elementwise"}:
            continue
        multiplies_by_its_input = (
            node.steps[0].op == "Mul" and node.steps[0].operand == gate.inputs[0]
        )
        if multiplies_by_its_input and (step := _gated(gate)):
            node.inputs, node.steps = gate.inputs, [step]


def _gated(gate: Node) -> Step | None:
    step = gate.steps[0]
    if step.op == "HardSigmoid" and np.allclose(step.numbers, (1 / 6, 0.5), rtol=1e-6):
        return Step("HardSwish")
    return Step("Swish", (1.0,)) if step.op == "Sigmoid" else None

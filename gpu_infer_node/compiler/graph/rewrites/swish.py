"""x * Sigmoid(x), as exporters write SiLU, becomes one step. So does x * HardSigmoid(x)."""

import numpy as np

from ..graph import EpilogueOp, Graph, Node


def recognise_swish(graph: Graph) -> None:
    producers = graph.private_producers()
    for node in graph.nodes:
        gate = producers.get(node.inputs[0])
        if not gate or {node.op, gate.op} != {"Elementwise"}:
            continue
        multiplies_by_its_input = (
            node.epilogue[0].op == "Mul" and node.epilogue[0].operand == gate.inputs[0]
        )
        if multiplies_by_its_input and (step := _gated(gate)):
            node.inputs, node.epilogue = gate.inputs, [step]


def _gated(gate: Node) -> EpilogueOp | None:
    step = gate.epilogue[0]
    if step.op == "HardSigmoid" and np.allclose(step.numbers, (1 / 6, 0.5), rtol=1e-6):
        return EpilogueOp("HardSwish")
    return EpilogueOp("Swish", (1.0,)) if step.op == "Sigmoid" else None

"""Activations and arithmetic become `Elementwise` nodes of one step, ready to be fused."""

import numpy as np

from ..graph import Graph, Node, Shape, Step

_LARGEST = float(np.finfo(np.float32).max)

# Each with its attributes and their defaults. The formulas are in shaders/steps.kernel.
ACTIVATIONS: dict[str, dict[str, float]] = {
    "Clip": {"min": -_LARGEST, "max": _LARGEST},
    "HardSigmoid": {"alpha": 0.2, "beta": 0.5},
    "HardSwish": {},
    "LeakyRelu": {"alpha": 0.01},
    "Relu": {},
    "Sigmoid": {},
    "Silu": {},
}
ARITHMETIC = ("Add", "Div", "Mul", "Sub")


def lower_elementwise(graph: Graph) -> None:
    order = {name: place for place, node in enumerate(graph.nodes) for name in node.outputs}
    nodes: list[Node] = []
    for node in graph.nodes:
        if node.op in ARITHMETIC and not node.attributes:
            # The later input leads, since the step can only be fused into that one's producer.
            lead = max((0, 1), key=lambda side: _rank_as_lead(graph, node, side, order))
            nodes += _arithmetic(graph, node, lead)
        elif node.op in ACTIVATIONS and (step := _activation(graph, node)):
            nodes.append(Node("Elementwise", node.inputs[:1], node.outputs, steps=[step]))
        else:
            nodes.append(node)
    graph.nodes = nodes


def _activation(graph: Graph, node: Node) -> Step | None:
    defaults = ACTIVATIONS[node.op]
    numbers = defaults | node.attributes
    for attribute, name in zip(defaults, node.inputs[1:], strict=False):  # newer opsets' form
        if name in graph.constants:
            numbers[attribute] = graph.constants[name].item()
        elif name:
            return None
    return Step(node.op, tuple(numbers.values())) if numbers.keys() == defaults.keys() else None


def _rank_as_lead(graph: Graph, node: Node, side: int, order: dict[str, int]) -> tuple[int, ...]:
    name = node.inputs[side]
    whole = graph.shapes[name] == graph.shapes[node.output]
    return name not in graph.constants, whole, order.get(name, -1)


def _arithmetic(graph: Graph, node: Node, lead: int) -> list[Node]:
    shape, nodes = graph.shapes[node.output], list[Node]()

    def broadcast(name: str, to: Shape) -> str:
        if graph.shapes[name] == to:
            return name
        if name in graph.constants:
            return graph.add_constant(name, np.broadcast_to(graph.constants[name], to))
        expanded = graph.add_tensor(name, to)
        nodes.append(Node("Expand", [name, graph.add_constant(name, np.array(to))], [expanded]))
        return expanded

    source, other = broadcast(node.inputs[lead], shape), node.inputs[1 - lead]
    if other in graph.constants and graph.constants[other].size == 1:
        step = Step(node.op, (graph.constants[other].item(),), swapped=lead == 1)
    else:
        padded = (1,) * (len(shape) - len(graph.shapes[other])) + graph.shapes[other]
        per_channel = len(shape) == 4 and padded[2:] == (1, 1)
        operand = broadcast(other, (padded[0], shape[1], 1, 1) if per_channel else shape)
        step = Step(node.op, operand=operand, swapped=lead == 1)
    return [*nodes, Node("Elementwise", [source], node.outputs, steps=[step])]

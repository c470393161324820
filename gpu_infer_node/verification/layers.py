"""Each layer alone, fed the reference's inputs, so that no innocent one is blamed."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from ..backends import Arena, Device
from ..compiler.choices import Choice, Choices
from ..compiler.compiler import Compiler
from ..compiler.graph import Graph, Node, Tensors
from ..compiler.memory import plan_memory
from ..compiler.planner import plan_graph
from ..errors import IncurableError, WrongResultError
from ..runtime.program import Program
from .basics import check_readback
from .compare import LAYER
from .findings import Finding, Findings, Observer
from .ladder import descend
from .reference import Reference
from .rounding import rounding_of

_LARGEST_HALF = 65504


def parts_of(graph: Graph, dispatched: list[Node]) -> Iterator[Graph]:
    """A part is a node, with any that make tensors for it that the ONNX file does not have."""
    producers = {node.output: node for node in graph.nodes}
    working = {node.output for node in dispatched}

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


class LayerChecker:
    """Steps each wrong layer down the ladder, and records that in the findings."""

    def __init__(
        self, device: Device, compiler: Compiler, reference: Reference, findings: Findings
    ) -> None:
        self._device, self._graph, self._target = device, compiler.graph, compiler.target
        self._reference, self._findings = reference, findings
        self._cures: list[Choice] = []

    def check(self, inputs: Tensors, observer: Observer | None) -> None:
        """With an observer it goes on after an incurable layer, to show them all."""
        graph, choices = self._graph, self._findings.choices
        dispatched = plan_memory(graph, choices.dtypes(graph), choices.joins).dispatched
        parts = list(parts_of(graph, dispatched))
        names = {name for part in parts for name in (*part.inputs, *part.outputs)} - inputs.keys()
        tensors = self._reference.run(inputs, sorted(names)) | inputs
        incurable = []
        for part in parts:
            finding = self._check_part(part, tensors)
            if observer:
                observer(finding)
            if finding.fault and not finding.cure:
                check_readback(self._device, choices.readback.group)  # raises if the device is lost
                incurable.append(
                    f"The layer {finding.title} fails on every kernel: {finding.fault}"
                )
                if not observer:
                    break
        if incurable:
            raise IncurableError(incurable[0])

    def _check_part(self, part: Graph, tensors: Tensors) -> Finding:
        choices, (name,) = self._findings.choices, part.outputs
        given = {other: tensor for other, tensor in tensors.items() if other != name}
        start, expected = choices.of(name), tensors[name]
        title = max(reversed(part.nodes), key=lambda node: node.op != "Move").title(name)
        finding = Finding(title, name, "", "", expected=expected)

        def with_choice(choice: Choice) -> Choices:
            own = {node.output: choice for node in part.nodes}
            return replace(choices, layers=choices.layers | own)

        def attempt(choice: Choice) -> None:
            nonlocal finding
            trial = with_choice(choice)
            plan = plan_graph(self._target, part, trial, dtypes=trial.dtypes(self._graph))
            with Arena(self._device) as arena:
                actual = Program(arena, plan, choices.readback.group).trial(tensors)
                status = self._device.status()
            limits = LAYER[choice.precision]
            rounding = rounding_of(part, replace(trial, usual=choice))
            difference = self._reference.differences(given, actual, tensors, limits, rounding)[name]
            if choice == start:
                finding = replace(finding, difference=difference, actual=actual[name])
            status.check()
            if not difference.acceptable:
                raise WrongResultError(f"It is {difference}.")

        overflows = start.precision == "fp16" and np.abs(expected).max() > _LARGEST_HALF
        hints = [replace(start, precision="fp32")] if overflows else self._cures[:-3:-1]
        descent = descend(attempt, start, tuple(hints))
        if descent.cure and descent.choice:
            choices.layers = with_choice(descent.choice).layers
            self._cures = [
                *(cure for cure in self._cures if cure != descent.choice),
                descent.choice,
            ]
            self._findings.record(f"The layer {title}", descent, blames_driver=not overflows)
        return replace(finding, fault=descent.fault, cure=descent.cure)

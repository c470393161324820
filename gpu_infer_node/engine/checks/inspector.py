"""Finds what is wrong on a device, piece by piece, and steps each piece down until it is right."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from ...backends import Arena
from ...errors import DeviceError
from ...graph import Graph
from ..faults.verdicts import Verdict
from ..plan.choices import Choice, Choices
from ..plan.memory import plan_memory
from ..plan.program import Program
from ..plan.target import Target
from ..runner import Tensors
from .basics import check_halves, check_readback
from .compare import LAYER, Difference, compare
from .ladder import Attempt, Outcome, descend, describe
from .layers import parts_of, title
from .reference import Reference

_LARGEST_HALF = 65504


class IncurableError(DeviceError):
    """A layer is wrong on every rung, on a device that otherwise works."""


@dataclass(frozen=True)
class Finding:
    """One piece of work, as it first ran."""

    title: str
    tensor: str
    fault: str
    cure: str  # empty if none was needed or found
    difference: Difference | None = None  # None if it did not get as far as a result
    actual: np.ndarray | None = None
    expected: np.ndarray | None = None


Observer = Callable[[Finding], None]


class Inspector:
    """Changes the verdict's choices, and notes each step there."""

    def __init__(
        self, target: Target, reference: Reference, verdict: Verdict, observer: Observer | None
    ) -> None:
        self._target, self._reference, self._verdict = target, reference, verdict
        self._observer = observer
        self._cures: list[Choice] = []

    def check_basics(self) -> None:
        device, choices = self._target.device, self._verdict.choices
        what = "Reading results back"
        outcome = self.step(
            what, lambda choice: check_readback(device, choice.group), choices.readback
        )
        if not outcome.choice:
            raise DeviceError(f"{what} fails: {outcome.fault}")
        choices.readback = outcome.choice
        if choices.usual.precision == "fp16":
            try:
                check_halves(device, choices.readback.group)
            except DeviceError as error:
                self.leave_fp16(str(error))

    def leave_fp16(self, fault: str) -> None:
        choices = self._verdict.choices
        choices.usual = replace(choices.usual, precision="fp32")
        choices.layers = {k: replace(v, precision="fp32") for k, v in choices.layers.items()}
        self._verdict.note("fp16", fault, "fp32 for the whole model")

    def step(self, what: str, attempt: Attempt, start: Choice) -> Outcome:
        outcome = descend(attempt, start)
        if outcome.fault and outcome.choice:
            self._verdict.note(what, outcome.fault, describe(start, outcome.choice))
        return outcome

    def check_layers(self, graph: Graph, inputs: Tensors) -> None:
        """Each layer is fed the reference's inputs, so that no innocent one is blamed."""
        dtypes = self._verdict.choices.dtypes(graph)
        inputs = {name: inputs[name] for name in self._reference.model.inputs}
        launched = plan_memory(graph, dtypes, self._verdict.choices.joins).launched
        parts = list(parts_of(graph, launched))
        names = {name for part in parts for name in (*part.inputs, *part.outputs)} - inputs.keys()
        tensors = self._reference.model.session(sorted(names)).run(inputs) | inputs
        incurable = []
        for part in parts:
            finding = self._check_part(graph, part, tensors)
            if self._observer:
                self._observer(finding)
            if finding.fault and not finding.cure:
                check_readback(self._target.device, self._verdict.choices.readback.group)
                incurable.append(
                    f"The layer {finding.title} fails on every kernel: {finding.fault}"
                )
                if not self._observer:
                    break
        if incurable:
            raise IncurableError(incurable[0])

    def _check_part(self, graph: Graph, part: Graph, tensors: Tensors) -> Finding:
        choices, (name,) = self._verdict.choices, part.outputs
        start, expected = choices.of(name), tensors[name]
        finding = Finding(title(part), name, "", "", expected=expected)

        def with_choice(choice: Choice) -> Choices:
            return replace(
                choices, layers=choices.layers | {node.output: choice for node in part.nodes}
            )

        def attempt(choice: Choice) -> None:
            nonlocal finding
            trial = with_choice(choice)
            with Arena(self._target.device) as arena:
                program = Program(self._target, arena, part, trial, trial.dtypes(graph))
                actual = program.trial(tensors)[name]
                difference = compare(actual, expected, LAYER[choice.precision])
                if choice == start:
                    finding = replace(finding, difference=difference, actual=actual)
                program.check_status()
            if not difference.acceptable:
                raise DeviceError(f"It is {difference}.")

        overflows = np.abs(expected).max() > _LARGEST_HALF
        hints = [replace(start, precision="fp32")] if overflows else self._cures[:-3:-1]
        outcome = descend(attempt, start, tuple(hints))
        if not (outcome.fault and outcome.choice):
            return replace(finding, fault=outcome.fault)
        cure = describe(start, outcome.choice)
        choices.layers = with_choice(outcome.choice).layers
        self._cures = [*(known for known in self._cures if known != outcome.choice), outcome.choice]
        self._verdict.note(f"The layer {finding.title}", outcome.fault, cure)
        return replace(finding, fault=outcome.fault, cure=cure)

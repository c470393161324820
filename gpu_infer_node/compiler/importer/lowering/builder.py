"""The pieces that an ONNX operator is built from. Each method adds a node and names its result."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from ....errors import NoKernelError
from ...graph import EpilogueOp, Graph, Node, Shape
from ...graph.placement import MAX_SOURCES, numbered

_MAX_SINGLE_PASS = 256  # pixels; a larger image is reduced by rows first, to use more threads


class Builder:
    """`ages` orders the tensors by when they are made."""

    def __init__(self, graph: Graph, node: Node, ages: dict[str, int]) -> None:
        self.graph, self.node, self._ages = graph, node, ages
        self.nodes: list[Node] = []
        self.out_shape = graph.shapes[node.output]

    def shape(self, name: str) -> Shape:
        return self.graph.shapes[name]

    def require(self, condition: object, case: str) -> None:
        if not condition:
            raise NoKernelError(case)

    def value(self, given: Any, default: Any = None) -> Any:
        """A setting, which older opsets give as an attribute and newer ones as an input's name."""
        if not isinstance(given, str):
            return default if given is None else given
        self.require(not given or given in self.graph.constants, "with a computed parameter")
        return self.graph.constants[given] if given else default

    def constant(self, value: Any) -> str:
        return self.graph.add_constant(self.node.output, np.asarray(value, np.float32))

    def emit(self, op: str, inputs: Sequence[str], shape: Sequence[int], **attributes: Any) -> str:
        name = self.graph.add_tensor(self.node.output, tuple(shape))
        self.nodes.append(Node(op, list(inputs), [name], attributes))
        self._ages[name] = len(self._ages)
        return name

    def move(self, sources: Sequence[str], index: np.ndarray) -> str:
        """Each entry of `index` is a position in the sources, flattened and laid end to end."""
        if all(name in self.graph.constants for name in sources):
            return self.constant(
                np.concatenate([self.value(name) for name in sources], axis=None)[index]
            )
        while len(sources) > MAX_SOURCES:
            first = sources[:MAX_SOURCES]
            joined = np.concatenate(numbered(self.graph, first), axis=None)
            sources = [self.move(first, joined), *sources[MAX_SOURCES:]]
        return self.emit("Move", sources, np.shape(index), index=np.asarray(index, np.int32))

    def numbered(self, name: str) -> np.ndarray:
        return numbered(self.graph, [name])[0]

    def reshape(self, x: str, shape: Sequence[int]) -> str:
        return (
            x if self.shape(x) == tuple(shape) else self.move([x], self.numbered(x).reshape(shape))
        )

    def transpose(self, x: str, order: Sequence[int]) -> str:
        return self.move([x], self.numbered(x).transpose(order))

    def expand(self, x: str, shape: Shape) -> str:
        return (
            x
            if self.shape(x) == shape
            else self.move([x], np.broadcast_to(self.numbered(x), shape))
        )

    def apply(self, op: str, x: str, *numbers: float) -> str:
        """One of the steps in shaders/epilogue.kernel."""
        return self._step(x, EpilogueOp(op, tuple(float(np.asarray(n).item()) for n in numbers)))

    def combine(self, op: str, left: str, right: str) -> str:
        """A step with two sides, which broadcast as in NumPy."""
        shape, constants = (
            np.broadcast_shapes(self.shape(left), self.shape(right)),
            self.graph.constants,
        )

        def fitness(name: str) -> tuple[bool, bool, int]:
            """The later side leads, since the step can only be fused into that one's producer."""
            return self.shape(name) == shape, name not in constants, self._ages.get(name, -1)

        swapped = fitness(right) > fitness(left)
        lead, other = (right, left) if swapped else (left, right)
        lead = self.expand(lead, shape)
        if other in constants and constants[other].size == 1:
            return self._step(
                lead, EpilogueOp(op, (float(constants[other].item()),), swapped=swapped)
            )
        other = self.reshape(
            other, (1,) * (len(shape) - len(self.shape(other))) + self.shape(other)
        )
        return self._step(lead, EpilogueOp(op, operand=other, swapped=swapped))

    def _step(self, x: str, step: EpilogueOp) -> str:
        name = self.emit("Elementwise", [x], self.shape(x))
        self.nodes[-1].epilogue.append(step)
        return name

    def reduce(
        self, how: str, x: str, axes: Sequence[int], each: str = "", centre: str = ""
    ) -> str:
        """`how` (Add, Mul, Max or Min) over `each`(x - centre), with the axes kept at size 1."""
        shape = self.shape(x)
        self.require(shape, "for a scalar")
        axes = sorted({axis % len(shape) for axis in axes})
        kept = tuple(1 if axis in axes else size for axis, size in enumerate(shape))
        axes = [axis for axis in axes if shape[axis] > 1] or axes[-1:]
        span, count = range(axes[0], axes[-1] + 1), math.prod(shape[axis] for axis in axes)
        is_image = len(shape) == 4
        if math.prod(shape[axis] for axis in span) != count or (
            is_image and 1 in span and len(span) > 1
        ):
            others = [axis for axis in range(len(shape)) if axis not in axes]
            rows = self.reshape(self.transpose(x, others + axes), (math.prod(kept), count))
            centre = centre and self.reshape(centre, (math.prod(kept), 1))
            return self.reshape(self.reduce(how, rows, [1], each, centre), kept)
        if is_image and axes == [2, 3] and count > _MAX_SINGLE_PASS and not centre:
            return self.reduce(how, self.reduce(how, x, [3], each), [2])
        inputs = [x, centre] if centre else [x]
        return self.emit(
            "Reduce", inputs, kept, first=span.start, end=span.stop, how=how, each=each
        )

    def mean(self, x: str, axes: Sequence[int], each: str = "", centre: str = "") -> str:
        total = self.reduce("Add", x, axes, each, centre)
        return self.apply("Mul", total, math.prod(self.shape(total)) / math.prod(self.shape(x)))

"""What an operator is given: its node, and how this device likes work cut up."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ..backends import Kernel
from ..errors import NoKernelError
from ..graph import Graph, Layout, Node

LOAD_COST = 16  # of one vector, in the units of Kernel.cost


@dataclass(frozen=True)
class Blocking:
    """The defaults for each class of device are in config/blocking.yaml."""

    group: int  # threads in a work group
    width: int  # vec4s in the widest vector to compute with
    conv_pixels: int
    conv_vectors: int
    channels_first: bool  # neighbouring threads share pixels rather than weights
    depthwise_pixels: int
    multiply_adds_per_ms: int  # a low guess, by which long layers are split


@dataclass(frozen=True)
class Layer:
    graph: Graph
    node: Node
    blocking: Blocking
    dtype: str  # of its weights

    def __str__(self) -> str:
        return f"{self.node.op} '{self.node.output}'"

    @property
    def out(self) -> Layout:
        return self.layout(self.node.output)

    def layout(self, name: str) -> Layout:
        return Layout(self.graph.shapes[name])

    def require(self, condition: bool, case: str = "") -> None:
        if not condition:
            raise NoKernelError(f"{self} has no kernel {case}".strip())

    def constant(self, position: int) -> np.ndarray:
        name = self.node.inputs[position]
        self.require(name in self.graph.constants, "for weights that are computed")
        return self.graph.constants[name]

    def tensor(self, name: str) -> str | np.ndarray:
        """A tensor in the form that `Kernel.reads` takes."""
        if name not in self.graph.constants:
            return name
        return self.layout(name).pack(self.graph.constants[name].astype(np.float32))

    def kernel(
        self,
        template: str,
        threads: int,
        reads: dict[str, str | np.ndarray],
        width: int = 1,
        cost: int = 0,
        **constants: Any,
    ) -> Kernel:
        """A kernel whose template ends with `finish`, which applies the node's fused steps."""
        steps, operands = [], dict[str, str | np.ndarray]()
        for step in self.node.steps:
            binding, channel_vectors = "", 0
            if step.operand:
                binding, layout = f"operand{len(operands)}", self.layout(step.operand)
                operands[binding] = self.tensor(step.operand)
                channel_vectors = 0 if layout == self.out else layout.size
            steps.append(
                dict(
                    op=step.op,
                    numbers=step.numbers,
                    swapped=step.swapped,
                    binding=binding,
                    channel_vectors=channel_vectors,
                )
            )
        return Kernel(
            template,
            threads,
            reads | operands,
            dict(constants, out=self.out, steps=steps),
            width,
            cost + LOAD_COST * (2 + len(steps)),
        )

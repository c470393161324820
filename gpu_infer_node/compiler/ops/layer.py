"""What an operator is given: its node, and how this device likes work cut up."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from ...backends import Kernel
from ..graph import Graph, Layout, Node
from .broadcast import access

LOAD_COST = 16  # of one vector, in the units of Kernel.cost


@dataclass(frozen=True)
class Tiling:
    """The defaults for each class of device are in config/device_classes.yaml."""

    group: int  # threads in a work group
    conv_group: int  # the same for blocked convolutions, whose threads are few and long
    width: int  # vec4s in the widest vector to compute with
    conv_registers: int  # wide vectors that a thread holds: its sums, and one row of weights
    conv_pixels: int  # at most
    conv_vectors: int  # at most
    load_numbers: bool  # one at a time, as a CPU broadcasts them; OpenCL only
    winograd_channels: int  # the fewest for which a 3x3 convolution uses it; 0 for never
    depthwise_pixels: int
    multiply_adds_per_ms: int  # a low guess, by which long layers are split
    pixel_buffer_bytes: float  # the largest frame that GLES stages; a larger one goes directly


@dataclass(frozen=True)
class Layer:
    graph: Graph
    node: Node
    tiling: Tiling
    dtype: str  # of its weights

    @property
    def src(self) -> Layout:
        return self.layout(self.node.inputs[0])

    @property
    def out(self) -> Layout:
        return self.layout(self.node.output)

    def layout(self, name: str) -> Layout:
        return Layout(self.graph.shapes[name])

    def source(self, place: int = 0) -> str | np.ndarray:
        return self.tensor(self.node.inputs[place])

    def tensor(self, name: str) -> str | np.ndarray:
        """A tensor in the form that `Kernel.reads` takes."""
        if name not in self.graph.constants:
            return name
        return self.layout(name).pack(self.graph.constants[name].astype(np.float32))

    def kernel(
        self,
        template: str,
        threads: int,
        reads: Mapping[str, Any],
        width: int = 1,
        cost: int = 0,
        sizes: dict[str, int] | None = None,
        **constants: Any,
    ) -> Kernel:
        """A kernel whose template ends with `finish`, which applies the node's epilogue."""
        epilogue, operands = list[dict[str, Any]](), dict[str, str | np.ndarray]()
        for step in self.node.epilogue:
            binding = f"operand{len(operands)}" if step.operand else ""
            epilogue.append(
                dict(op=step.op, numbers=step.numbers, swapped=step.swapped, binding=binding)
            )
            if step.operand:
                operands[binding] = self.tensor(step.operand)
                epilogue[-1]["access"] = access(self.out, self.layout(step.operand))
        return Kernel(
            template,
            threads,
            {**reads, **operands},
            dict(constants, out=self.out, epilogue=epilogue),
            width,
            cost + LOAD_COST * (2 + len(epilogue)),
            sizes or {},
        )


def even_share(total: int, most: int) -> int:
    """The block size up to `most` that covers `total` in the fewest blocks with the least waste."""
    return -(-total // -(-total // most))


def image_sizes(src: Layout, dst: Layout) -> dict[str, int]:
    """`src_width` and the like, for `Kernel.sizes`."""
    sides = ("width", "height", "plane", "slices")
    images = {"src": src, "dst": dst}
    return {
        f"{name}_{side}": getattr(image, side) for name, image in images.items() for side in sides
    }

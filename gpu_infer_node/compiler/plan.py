"""What a device is to hold and to run, as plain data."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from ..backends import Dispatch, Kernel
from ..backends.kernel import render
from ..serialisation import storable
from .graph import Shape
from .target import Target

_MAX_PIECES = 1024


@storable
@dataclass(frozen=True, eq=False)
class Buffer:
    size: int  # in vectors
    dtype: str
    is_result: bool = False  # only the host reads it
    data: np.ndarray | None = None  # of a constant


@storable
@dataclass(frozen=True)
class Region:
    buffer: int
    offset: int
    size: int


@storable
@dataclass(frozen=True, eq=False)
class Port:
    """A tensor that the host writes or reads."""

    region: Region
    shape: Shape
    order: np.ndarray | None = None  # where each number is stored, if not as its Layout says


@storable
@dataclass(frozen=True)
class PlannedLayer:
    title: str
    dispatches: list[Dispatch[Region]]
    stage: int = 0  # how many of the host's stages must run before it
    multiply_adds: int = 0


@storable
@dataclass(frozen=True)
class Plan:
    buffers: list[Buffer] = field(default_factory=list)
    layers: list[PlannedLayer] = field(default_factory=list)
    sources: dict[str, str] = field(default_factory=dict)  # by the shader's name
    inputs: dict[str, Port] = field(default_factory=dict)
    outputs: dict[str, Port] = field(default_factory=dict)
    uploads_directly: bool = False  # a frame goes through no staging buffer

    @property
    def dispatches(self) -> list[Dispatch[Region]]:
        return [dispatch for layer in self.layers for dispatch in layer.dispatches]


class PlanBuilder:
    def __init__(self, target: Target) -> None:
        self.plan, self._target = Plan(), target
        self._budget = target.max_dispatch_ms * target.tiling.multiply_adds_per_ms or math.inf
        self._unflushed = 0  # the work since the last flush
        self._scratch: list[Region] = []
        self._constants: dict[int, Region] = {}

    def buffer(self, size: int, dtype: str, is_result: bool = False) -> Region:
        return self._add(Buffer(size, dtype, is_result))

    def constant(self, numbers: np.ndarray) -> Region:
        """Kernels that are given the same array share it."""
        if id(numbers) not in self._constants:
            buffer = Buffer(-(-numbers.size // 4), numbers.dtype.name, data=numbers)
            self._constants[id(numbers)] = self._add(buffer)
        return self._constants[id(numbers)]

    def _add(self, buffer: Buffer) -> Region:
        self.plan.buffers.append(buffer)
        return Region(len(self.plan.buffers) - 1, 0, buffer.size)

    def layer(
        self,
        title: str,
        kernel: Kernel,
        tensors: Mapping[str, Region],
        out: Region,
        group: int,
        stage: int = 0,
        multiply_adds: int = 0,
    ) -> None:
        self.plan.layers.append(PlannedLayer(title, [], stage, multiply_adds))
        self._dispatch(kernel, tensors, out, group, depth=0)

    def _dispatch(
        self, kernel: Kernel, tensors: Mapping[str, Region], out: Region, group: int, depth: int
    ) -> None:
        """Adds a kernel, after any that it runs first."""
        reads = {}
        for name, read in kernel.reads.items():
            if isinstance(read, Kernel):
                reads[name] = self._scratch_for(read, depth)
                self._dispatch(read, tensors, reads[name], group, depth + 1)
            else:
                reads[name] = tensors[read] if isinstance(read, str) else self.constant(read)
        info, buffers = self._target.info, self.plan.buffers
        group = min(group, kernel.group or group, info.max_group)
        dtypes = {name: buffers[region.buffer].dtype for name, region in reads.items()}
        written = "result" if buffers[out.buffer].is_result else buffers[out.buffer].dtype
        shader, self.plan.sources[shader] = render(kernel, info, dtypes, written, group)
        sizes = list(kernel.sizes.values())
        dispatch = Dispatch(kernel.template, shader, kernel.threads, sizes, reads, out, group)
        self._append_paced(dispatch, kernel.threads * kernel.cost)

    def _scratch_for(self, kernel: Kernel, depth: int) -> Region:
        """Layers share it. A network's first layers have the most pixels, so it seldom grows."""
        if depth == len(self._scratch) or self._scratch[depth].size < kernel.scratch:
            self._scratch[depth : depth + 1] = [self.buffer(kernel.scratch, "float32")]
        return replace(self._scratch[depth], size=kernel.scratch)

    def _append_paced(self, dispatch: Dispatch[Region], work: int) -> None:
        """Splits a long dispatch, and flushes before the work in one GPU job passes the budget."""
        if self._unflushed and self._unflushed + work > self._budget:
            earlier = next(each.dispatches for each in self.plan.layers[::-1] if each.dispatches)
            earlier[-1], self._unflushed = replace(earlier[-1], flush=True), 0
        pieces = min(max(math.ceil(work / self._budget), 1), _MAX_PIECES)
        self.plan.layers[-1].dispatches.append(replace(dispatch, pieces=pieces, flush=pieces > 1))
        self._unflushed += work

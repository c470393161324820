"""A graph compiled for one device: its memory, and the launches that every frame replays."""

from collections import defaultdict
from collections.abc import Mapping
from typing import Any

import numpy as np

from ...backends import Arena, Call, Kernel, Storage, View
from ...errors import DeviceError
from ...graph import Graph, Layout, Node
from ...graph.placement import source_table
from ..runner import Tensors
from .choices import Choices
from .memory import plan_memory
from .target import Target

POISON = 30000  # far from any real value, and still a finite half


class Program:
    """Its memory is the arena's. `dtypes` is for a part of a graph, to keep the whole one's."""

    def __init__(
        self,
        target: Target,
        arena: Arena,
        graph: Graph,
        choices: Choices,
        dtypes: Mapping[str, str] | None = None,
    ) -> None:
        self.device, self.inputs, self.outputs = target.device, graph.inputs, graph.outputs
        self._choices, is_whole = choices, dtypes is None
        dtypes = {
            name: (dtypes or {}).get(name, own) for name, own in choices.dtypes(graph).items()
        }
        plan = plan_memory(graph, dtypes, choices.joins)
        blocks = dict.fromkeys(block for block, _ in plan.places.values())
        storages = {
            block: arena.allocate_result(block.size)
            if block.is_result and is_whole
            else arena.allocate(block.size, block.dtype)
            for block in blocks
        }
        self._storages = list(storages.values())
        self._layouts = {name: Layout(graph.shapes[name]) for name in dtypes}
        self.views = {
            name: View(storages[block], offset, plan.sizes[name])
            for name, (block, offset) in plan.places.items()
        }
        self._orders = {
            name: self._layouts[name].unpack(source_table(graph, move)).astype(np.intp)
            for name, move in plan.on_reading.items()
        }
        self._scratch: list[Storage] = []
        calls: list[Call] = []
        self.nodes: list[Node] = []  # the one behind each call
        for node in plan.launched:
            choice = choices.of(node.output)
            kernel, out = target.kernel(graph, node, choice), self.views[node.output]
            self._make_scratch(arena, kernel)
            calls += target.bind(arena, kernel, self.views, out, choice.group, self._scratch)
            self.nodes += [node] * (len(calls) - len(self.nodes))
        self.calls = target.pace(calls)
        self.launches = self.device.prepare(self.calls)
        self._stages: dict[int, list[Any]] = defaultdict(list)
        for node, launch in zip(self.nodes, self.launches, strict=True):
            self._stages[node.stage].append(launch)

    def _make_scratch(self, arena: Arena, kernel: Kernel, depth: int = 0) -> None:
        """Layers share it. A network's first layers have the most pixels, so it seldom grows."""
        for first in (read for read in kernel.reads.values() if isinstance(read, Kernel)):
            if depth == len(self._scratch) or self._scratch[depth].size < first.scratch:
                self._storages.append(arena.allocate(first.scratch, "float32"))
                self._scratch[depth : depth + 1] = self._storages[-1:]
            self._make_scratch(arena, first, depth + 1)

    def stage(self, number: int) -> list[Any]:
        return self._stages[number]

    def poison(self) -> None:
        """Fill the tensors' memory with nonsense, so that a kernel that does nothing shows."""
        for storage in self._storages:
            self.device.write(storage, np.full(4 * storage.size, POISON, storage.dtype))
        self.device.status()  # forgets what came before

    def step_through(self, launches: list[Any]) -> None:
        """One at a time, since a driver may compile each on first use and would seem hung."""
        for launch in launches:
            self.device.launch([launch])
            self.device.wait()

    def trial(self, inputs: Mapping[str, np.ndarray]) -> Tensors:
        """Every stage at once, into poisoned memory."""
        self.poison()
        self.write(inputs)
        self.step_through(self.launches)
        return {name: self.read(name) for name in self.outputs}

    def write(self, tensors: Mapping[str, np.ndarray]) -> None:
        """Those of these that are its inputs."""
        for name in tensors.keys() & self.inputs:
            storage = self.views[name].storage
            packed = self._layouts[name].pack(tensors[name])
            self.device.write(storage, packed.astype(storage.dtype, copy=False))

    def read(self, name: str) -> np.ndarray:
        packed = self.device.read(self.views[name], self._choices.readback.group)
        if name in self._orders:
            return packed.take(self._orders[name], mode="clip")  # the quickest mode; none is out
        return self._layouts[name].unpack(packed)

    def check_status(self) -> None:
        status = self.device.status()
        if status.lost_launches:
            raise DeviceError(f"{status.lost_launches} of the launches did nothing.")
        if status.overflowed:
            raise DeviceError("A value overflows fp16.")

"""A graph compiled for one device: its memory, and the launches that every frame replays."""

from collections import defaultdict
from collections.abc import Mapping
from typing import Any

import numpy as np

from ...backends import Arena, View
from ...errors import DeviceError
from ...graph import Graph, Layout
from ...ops import Layer, candidates
from ..runner import Tensors
from .choices import DTYPES, Choices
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
        self._choices = choices
        dtypes = {
            name: (dtypes or {}).get(name, own) for name, own in choices.dtypes(graph).items()
        }
        plan = plan_memory(graph, dtypes, choices.joins)
        blocks = dict.fromkeys(block for block, _ in plan.places.values())
        storages = {block: arena.allocate(block.size, block.dtype) for block in blocks}
        self._storages = list(storages.values())
        self._layouts = {name: Layout(graph.shapes[name]) for name in dtypes}
        self.views = {
            name: View(storages[block], offset, self._layouts[name].size)
            for name, (block, offset) in plan.places.items()
        }
        calls = []
        for node in plan.launched:
            choice = choices.of(node.output)
            kernels = candidates(Layer(graph, node, target.blocking, DTYPES[choice.precision]))
            kernel = kernels[-1 if choice.simple else 0]
            calls.append(
                target.bind(arena, kernel, self.views, self.views[node.output], choice.group)
            )
        self.calls = target.pace(calls)
        self.launches = self.device.prepare(self.calls)
        self._stages: dict[int, list[Any]] = defaultdict(list)
        for node, launch in zip(plan.launched, self.launches, strict=True):
            self._stages[node.stage].append(launch)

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
        return self._layouts[name].unpack(packed)

    def check_status(self) -> None:
        status = self.device.status()
        if status.lost_launches:
            raise DeviceError(f"{status.lost_launches} of the launches did nothing.")
        if status.overflowed:
            raise DeviceError("A value overflows fp16.")

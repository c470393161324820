"""A graph compiled for one device: its memory, and the launches that every frame replays."""

from collections.abc import Mapping

import numpy as np
import yaml

from ..backends import Call, Device, DeviceInfo, Kernel, Storage, View
from ..graph import Graph, Layout
from ..ops import Blocking, Layer, candidates
from ..paths import data_folder
from .memory import plan_memory
from .runner import Tensors

_DTYPES = {"fp32": "float32", "fp16": "float16"}
_POISON = 30000  # far from any real value, and still a finite half


def blocking_classes() -> dict[str, Blocking]:
    classes = yaml.safe_load((data_folder() / "config" / "blocking.yaml").read_text())
    return {name: Blocking(**values) for name, values in classes.items()}


def default_blocking(info: DeviceInfo) -> Blocking:
    return blocking_classes()[f"software_{info.backend}" if info.software else "gpu"]


def bind(
    device: Device, kernel: Kernel, tensors: Mapping[str, View], out: View, group: int
) -> Call:
    """A kernel with its tensors found and its constant data sent to the device."""
    reads = {
        name: tensors[read] if isinstance(read, str) else device.constant(read).whole
        for name, read in kernel.reads.items()
    }
    # Without its data, which the host need not keep.
    bare = Kernel(kernel.template, kernel.threads, {}, kernel.constants, kernel.width)
    return Call(bare, reads, out, min(group, device.info.max_group))


class Program:
    def __init__(
        self, device: Device, graph: Graph, precision: str, blocking: Blocking, simple: bool = False
    ) -> None:
        self.device, self.inputs, self.outputs = device, graph.inputs, graph.outputs
        dtype = _DTYPES[precision]
        names = [*graph.inputs, *(name for node in graph.nodes for name in node.outputs)]
        exact = {*graph.inputs, *graph.outputs}
        plan = plan_memory(graph, {name: "float32" if name in exact else dtype for name in names})
        blocks = dict.fromkeys(block for block, _ in plan.places.values())
        storages = {block: device.allocate(block.size, block.dtype) for block in blocks}
        self._storages: list[Storage] = list(storages.values())
        self._layouts = {name: Layout(graph.shapes[name]) for name in names}
        self.views = {
            name: View(storages[block], offset, self._layouts[name].size)
            for name, (block, offset) in plan.places.items()
        }
        self.calls = []
        for node in plan.launched:
            kernel = candidates(Layer(graph, node, blocking, dtype))[-1 if simple else 0]
            self.calls.append(
                bind(device, kernel, self.views, self.views[node.output], blocking.group)
            )
        self.launches = device.prepare(self.calls)

    def poison(self) -> None:
        """Fill the tensors' memory with nonsense, so that a kernel that does nothing shows."""
        for storage in self._storages:
            self.device.write(storage, np.full(4 * storage.size, _POISON, storage.dtype))

    def run(self, inputs: Mapping[str, np.ndarray]) -> Tensors:
        for name in self.inputs:
            self.device.write(self.views[name].storage, self._layouts[name].pack(inputs[name]))
        self.device.launch(self.launches)
        return self.read_outputs()

    def read_outputs(self) -> Tensors:
        return {name: self.read(name) for name in self.outputs}

    def read(self, name: str) -> np.ndarray:
        return self._layouts[name].unpack(self.device.read(self.views[name]))

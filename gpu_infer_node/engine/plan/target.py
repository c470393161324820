"""An open device, with the way that kernels are fitted to it."""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

import yaml

from ...backends import Arena, Call, Device, DeviceInfo, Kernel, Storage, View
from ...graph import Graph, Node
from ...ops import Blocking, Layer, candidates
from ...paths import data_folder
from .choices import DTYPES, Choice

_MAX_PIECES = 1024


@cache
def device_classes() -> dict[str, tuple[dict[str, str], Blocking]]:
    """Each with the patterns that its devices match."""
    classes = yaml.safe_load((data_folder() / "config" / "blocking.yaml").read_text())
    return {name: (values.pop("when"), Blocking(**values)) for name, values in classes.items()}


def default_blocking(info: DeviceInfo) -> Blocking:
    return next(
        blocking
        for when, blocking in device_classes().values()
        if all(re.search(pattern, str(getattr(info, field))) for field, pattern in when.items())
    )


@dataclass(frozen=True)
class Target:
    device: Device
    blocking: Blocking
    max_dispatch_ms: float = 0

    def kernel(self, graph: Graph, node: Node, choice: Choice) -> Kernel:
        blocking = replace(self.blocking, **dict[str, Any](choice.tuning))
        kernels = candidates(Layer(graph, node, blocking, DTYPES[choice.precision]))
        return kernels[-1 if choice.simple else 0]

    def bind(
        self,
        arena: Arena,
        kernel: Kernel,
        tensors: Mapping[str, View],
        out: View,
        group: int,
        scratch: Sequence[Storage] = (),
    ) -> list[Call]:
        """A kernel, after any that it runs first, with tensors found and constant data sent."""
        calls, reads = [], {}
        for name, read in kernel.reads.items():
            if isinstance(read, Kernel):
                reads[name] = View(scratch[0], 0, read.scratch)
                calls += self.bind(arena, read, tensors, reads[name], group, scratch[1:])
            else:
                reads[name] = tensors[read] if isinstance(read, str) else arena.constant(read).whole
        bare = replace(kernel, reads={})  # the host need not keep the data
        group = min(group, kernel.group or group, self.device.info.max_group)
        return [*calls, Call(bare, reads, out, group)]

    def pace(self, calls: list[Call]) -> list[Call]:
        """Split the long calls, and flush before the work in one GPU job passes the target."""
        budget = self.max_dispatch_ms * self.blocking.multiply_adds_per_ms or math.inf
        paced: list[Call] = []
        queued = 0
        for call in calls:
            work = call.kernel.threads * call.kernel.cost
            if paced and queued + work > budget:
                paced[-1], queued = replace(paced[-1], flush=True), 0
            pieces = min(max(math.ceil(work / budget), 1), _MAX_PIECES)
            paced.append(replace(call, pieces=pieces, flush=pieces > 1))
            queued += work
        return paced

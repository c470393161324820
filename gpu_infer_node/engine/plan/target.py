"""An open device, with the way that kernels are fitted to it."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cache

import yaml

from ...backends import Arena, Call, Device, DeviceInfo, Kernel, View
from ...ops import Blocking
from ...paths import data_folder

_MAX_PIECES = 1024


@cache
def blocking_classes() -> dict[str, Blocking]:
    classes = yaml.safe_load((data_folder() / "config" / "blocking.yaml").read_text())
    return {name: Blocking(**values) for name, values in classes.items()}


def default_blocking(info: DeviceInfo) -> Blocking:
    return blocking_classes()[f"software_{info.backend}" if info.software else "gpu"]


@dataclass(frozen=True)
class Target:
    device: Device
    blocking: Blocking
    max_dispatch_ms: float = 0

    def bind(
        self, arena: Arena, kernel: Kernel, tensors: Mapping[str, View], out: View, group: int
    ) -> Call:
        """A kernel with its tensors found and its constant data sent to the device."""
        reads = {
            name: tensors[read] if isinstance(read, str) else arena.constant(read).whole
            for name, read in kernel.reads.items()
        }
        bare = replace(kernel, reads={})  # the host need not keep the data
        return Call(bare, reads, out, min(group, self.device.info.max_group))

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

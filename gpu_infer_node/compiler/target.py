"""The device that is compiled for, and how kernels are fitted to it."""

import re
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

from ..backends import DeviceInfo, Kernel
from ..paths import shipped_yaml
from .choices import DTYPES, Choice, Choices
from .graph import Graph, Node
from .ops import Layer, Tiling, candidates


@cache
def device_classes() -> dict[str, tuple[dict[str, str], Tiling]]:
    """Each with the patterns that its devices match."""
    classes = shipped_yaml("device_classes.yaml")
    return {name: (values.pop("when"), Tiling(**values)) for name, values in classes.items()}


def default_tiling(info: DeviceInfo) -> Tiling:
    return next(
        tiling
        for when, tiling in device_classes().values()
        if all(re.search(pattern, str(getattr(info, field))) for field, pattern in when.items())
    )


@dataclass(frozen=True)
class Target:
    info: DeviceInfo
    tiling: Tiling
    max_dispatch_ms: float = 0

    @classmethod
    def of(cls, info: DeviceInfo, max_dispatch_ms: float = 0) -> "Target":
        return cls(info, default_tiling(info), max_dispatch_ms)

    def default_choices(self, precision: str) -> Choices:
        group, compute = min(self.tiling.group, self.info.max_group), self.info.compute
        return Choices.all(Choice(group, not compute, precision), joins=compute)

    def kernel(self, graph: Graph, node: Node, choice: Choice) -> Kernel:
        tiling = replace(self.tiling, **dict[str, Any](choice.tuning))
        kernels = candidates(Layer(graph, node, tiling, DTYPES[choice.precision]))
        return kernels[-1 if choice.simple else 0]

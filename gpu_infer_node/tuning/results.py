"""A device's tuning results: one file for each precision, shared by all models.

Later releases must read these files, so layers are named by their shapes alone.
"""

import json
import logging
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ..backends import DeviceInfo
from ..compiler.choices import Choice
from ..compiler.graph import Graph, Node
from ..errors import GpuInferError
from ..paths import cache_folder, write_atomically

FORMAT = 1
_TUNABLE = {
    "conv_group": range(1, 65537),
    "conv_registers": range(2, 65),
    "conv_pixels": range(1, 33),
    "conv_vectors": range(1, 9),
    "depthwise_pixels": range(1, 33),
    "winograd_channels": range(1025),
}

log = logging.getLogger(__name__)


def signature(graph: Graph, node: Node) -> str:
    """As in "Conv 1x16x52x52 32x16x3x3 to 1x32x26x26"."""

    def shape(name: str) -> str:
        return "x".join(map(str, graph.shapes[name]))

    return f"{node.op} {' '.join(map(shape, node.inputs[:2]))} to {shape(node.output)}"


def tuned_layers(graph: Graph, by_signature: Mapping[str, Choice]) -> dict[str, Choice]:
    """The same choices, by the names of this graph's layers."""
    signatures = {node.output: signature(graph, node) for node in graph.nodes}
    return {name: by_signature[like] for name, like in signatures.items() if like in by_signature}


@dataclass(frozen=True)
class Tuned:
    """What one run of the tuner has achieved."""

    backend: str
    device: str
    software: bool
    precision: str
    default_ms: float
    tuned_ms: float
    tuned_layers: int
    searched: float  # the share of the network's time whose layers have been searched to the end
    largest_group: int
    file: str


@dataclass
class Results:
    path: Path
    precision: str
    in_use: dict[str, Choice] = field(default_factory=dict)  # these sped up a whole network
    best: dict[str, Choice] = field(default_factory=dict)  # so far, for a layer alone
    tried: dict[str, list[str]] = field(default_factory=dict)
    driver: str = ""  # on which they were tried

    @classmethod
    def of(cls, info: DeviceInfo, precision: str) -> "Results":
        name = re.sub(r"\W+", "-", f"{info.backend} {info.name[:150]} {precision}")
        results = cls(cache_folder() / "tuning" / f"{name}.json", precision)
        try:
            return results._filled(json.loads(results.path.read_bytes()))
        except (FileNotFoundError, NotADirectoryError):
            return results
        except (OSError, ValueError, TypeError, KeyError, AttributeError, RecursionError) as error:
            log.warning("Leaving out the tuning results in %s: %r", results.path, error)
            return results

    def _filled(self, data: Any) -> "Results":
        if data["format"] != FORMAT:
            raise ValueError("another release's format")
        in_use, best = (
            {layer: self._choice(**entry) for layer, entry in data[part].items()}
            for part in ("in_use", "best")
        )
        tried = {layer: list(names) for layer, names in data["tried"].items()}
        return Results(self.path, self.precision, in_use, best, tried, data["driver"])

    def _choice(self, group: int, simple: bool, **tuning: int) -> Choice:
        if any(type(n) is not int or n not in _TUNABLE[name] for name, n in tuning.items()):
            raise ValueError(tuning)
        return Choice(group, bool(simple), self.precision, tuple(tuning.items()))

    def save(self) -> None:
        data: dict[str, Any] = {"format": FORMAT, "driver": self.driver}
        for part, choices in (("in_use", self.in_use), ("best", self.best)):
            data[part] = {
                layer: dict(choice.tuning, group=choice.group, simple=choice.simple)
                for layer, choice in choices.items()
            }
        try:
            write_atomically(self.path, json.dumps(data | {"tried": self.tried}, indent=1))
        except OSError as error:
            raise GpuInferError(
                f"Cannot save {self.path}: {error.strerror}. Set GPU_INFER_CACHE to another folder."
            ) from error

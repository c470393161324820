"""What was learnt of a model on a device, kept so that the next start is quick.

A verdict only ever saves time: every start still checks the whole network.
"""

import hashlib
import json
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from functools import cache
from pathlib import Path
from typing import Any

from ...paths import cache_folder, data_folder, write_atomically
from ..plan.choices import Choice, Choices
from ..report import Fallback


@dataclass
class Verdict:
    choices: Choices
    steps: list[tuple[str, str, str]] = field(default_factory=list)  # what failed, how, its cure
    refusal: str = ""  # why the device cannot run the model at all

    def note(self, what: str, fault: str, cure: str) -> None:
        self.steps.append((what, fault, cure))

    @property
    def fallbacks(self) -> list[Fallback]:
        """One for each cure: a fault in the driver often hits dozens of layers alike."""
        fallbacks = []
        for cure in dict.fromkeys(cure for _, _, cure in self.steps):
            (what, fault), *others = (step[:2] for step in self.steps if step[2] == cure)
            more = f" So did {len(others)} more, up to: {others[-1][0]}." if others else ""
            fallbacks.append(Fallback(f"{what} failed. {fault}{more}", f"Now uses {cure}."))
        return fallbacks


def key_for(*facts: object) -> str:
    return hashlib.sha256(repr((facts, _kernels_digest())).encode()).hexdigest()[:32]


@cache
def _kernels_digest() -> str:
    """Other kernels have other faults, so a new release starts afresh."""
    package = Path(__file__).parents[2]
    files = [
        *data_folder().glob("shaders/**/*.*"),
        *package.glob("ops/*.py"),
        *package.glob("graph/**/*.py"),
    ]
    return hashlib.sha256(b"".join(file.read_bytes() for file in sorted(files))).hexdigest()


def _path(key: str) -> Path:
    return cache_folder() / "verdicts" / f"{key}.json"


def recall(key: str) -> Verdict | None:
    try:
        data: Any = json.loads(_path(key).read_bytes())
        chosen = data["choices"]
        layers = {name: Choice(**choice) for name, choice in chosen["layers"].items()}
        usual, back, first = (Choice(**chosen[k]) for k in ("usual", "readback", "preprocessing"))
        choices = Choices(usual, back, first, layers, bool(chosen["joins"]))
        steps = [(str(what), str(fault), str(cure)) for what, fault, cure in data["steps"]]
        return Verdict(choices, steps, str(data["refusal"]))
    except (OSError, ValueError, TypeError, KeyError, AttributeError):
        return None


def remember(key: str, verdict: Verdict) -> None:
    with suppress(OSError):  # a read-only cache costs time only
        write_atomically(_path(key), json.dumps(asdict(verdict), indent=1))


def forget(key: str) -> None:
    with suppress(OSError):
        _path(key).unlink()

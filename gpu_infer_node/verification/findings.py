"""What verification has found so far: the choices that work, and why they are not the usual."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from ..compiler.choices import Choices
from ..compiler.compiled import CompiledModel, Workaround
from .compare import Difference
from .ladder import Descent


@dataclass(frozen=True)
class Finding:
    """One piece of work, as it first ran."""

    title: str
    tensor: str
    fault: str
    cure: str  # empty if none was needed or found
    difference: Difference | None = None  # None if it did not get as far as a result
    actual: np.ndarray | None = None
    expected: np.ndarray | None = None


@dataclass(frozen=True)
class Verified:
    compiled: CompiledModel
    is_live_input_right: bool  # if not, every layer was, and only rounding is to blame


Observer = Callable[[Finding], None]


@dataclass
class Findings:
    choices: Choices
    workarounds: list[Workaround] = field(default_factory=list)

    def record(self, what: str, descent: Descent, blames_driver: bool = True) -> None:
        if descent.cure:
            self.workarounds.append(Workaround(what, descent.fault, descent.cure, blames_driver))

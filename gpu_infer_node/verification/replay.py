"""The routine check: the device must give the stored output for the stored probe."""

import numpy as np

from ..compiler.compiled import CompiledModel
from ..compiler.graph import Tensors
from ..compiler.head import BOX_COLUMNS, Head
from ..errors import WrongResultError
from ..runtime.gpu_runner import GpuRunner
from .compare import REPLAY, compare


def check_at_load(runner: GpuRunner, compiled: CompiledModel) -> None:
    produced = runner.produced(runner.trial(compiled.probe, stepwise=True))
    check_replay(produced, compiled.probe_outputs, compiled.head, compiled.precision)


def check_replay(produced: Tensors, stored: Tensors, head: Head | None, precision: str) -> None:
    for name, expected in stored.items():
        if np.array_equal(produced[name], expected):
            continue
        for part in _parts(name, head):
            difference = compare(produced[name][part], expected[part], REPLAY[precision])
            if not difference.acceptable:
                raise WrongResultError(f"On the probe, the output '{name}' is {difference}.")


def _parts(name: str, head: Head | None) -> list[tuple[slice, ...]]:
    """A head's boxes would hide its scores. Its classes are left out, as two may be level."""
    if not head or name != head.reduced:
        return [()]
    boxes = BOX_COLUMNS * head.cells
    return [(slice(boxes),), (slice(boxes, boxes + 2 * head.cells, 2),)]

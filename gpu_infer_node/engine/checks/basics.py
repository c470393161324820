"""Whether numbers survive a trip through the device at all, before any layer is blamed."""

import numpy as np

from ...backends import Arena, Call, Device, Kernel
from ...errors import DeviceError
from ..plan.program import POISON

_NUMBERS = (np.arange(4 * 300) - 600) * 0.25  # each is exactly a half too


def check_readback(device: Device, group: int) -> None:
    with Arena(device) as arena:
        numbers = np.random.default_rng().permutation(_NUMBERS)  # unlike any left from before
        stored = arena.constant(numbers.astype(np.float32))
        if not np.array_equal(device.read(stored.whole, group), numbers):
            raise DeviceError("Numbers come back from the device changed.")


def check_halves(device: Device, group: int) -> None:
    if not device.info.compute:
        raise DeviceError("Without compute shaders, an overflowing half would go unnoticed.")
    with Arena(device) as arena:
        source = arena.constant(_NUMBERS.astype(np.float16)).whole
        out = arena.constant(np.full(_NUMBERS.size, POISON, np.float16)).whole
        copy = Call(Kernel("copy", out.size, {}, {}), {"src": source}, out, 1)
        device.launch(device.prepare([copy]))
        if not np.array_equal(device.read(out, group), _NUMBERS):
            raise DeviceError("Halves come back from the device changed.")

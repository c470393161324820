"""Device memory that is given back together."""

from contextlib import suppress

import numpy as np

from ..errors import DeviceError
from .device import Device, Storage


class Arena:
    def __init__(self, device: Device) -> None:
        self.device = device
        self._storages: list[Storage] = []

    def allocate(self, size: int, dtype: str, is_result: bool = False) -> Storage:
        device = self.device
        self._storages.append(
            device.allocate_result(size) if is_result else device.allocate(size, dtype)
        )
        return self._storages[-1]

    def constant(self, numbers: np.ndarray) -> Storage:
        storage = self.allocate(-(-numbers.size // 4), numbers.dtype.name)
        self.device.write(storage, numbers)
        return storage

    def release(self) -> None:
        while self._storages:
            with suppress(DeviceError):  # a lost device has nothing left to free
                self.device.release(self._storages.pop())

    def __enter__(self) -> "Arena":
        return self

    def __exit__(self, *_: object) -> None:
        self.release()

"""What the engine asks of a backend. A device is used by the thread that opened it, alone."""

import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from .kernel import Kernel

_SOFTWARE_NAMES = ("llvmpipe", "softpipe", "swrast", "swiftshader", "lavapipe", "software")


def is_software(name: str) -> bool:
    return any(word in name.lower() for word in _SOFTWARE_NAMES)


def timed_wait(wait: Callable[[], object], started: float) -> Callable[[], float]:
    """Times a transfer by the host: from `started` until now, and later the wait for its end."""
    sending = time.perf_counter() - started

    def arrived() -> float:
        waiting = time.perf_counter()
        wait()
        return sending + time.perf_counter() - waiting

    return arrived


@dataclass(frozen=True)
class DeviceInfo:
    backend: str
    place: int  # in the backend's own enumeration
    name: str
    driver: str
    software: bool
    max_group: int
    max_texture: int = 0  # texels a side; 0 where storages are not textures
    max_allocation: int = 0  # bytes; 0 where the driver does not say
    memory: int = 0
    # Without compute shaders a thread stores one vector, at its own place. So only the simple
    # kernels run, none writes a storage that it reads, and none can keep a Status.
    compute: bool = True
    vector_width: int = 1  # floats in a register

    def __str__(self) -> str:
        return f"{self.name} (software driver)" if self.software else self.name


@dataclass(frozen=True)
class Survey:
    devices: list[DeviceInfo]
    problems: list[str]  # each with its remedy; never empty if there are no devices
    crashed: bool = False


@dataclass(eq=False)
class Storage:
    """`size` vectors of four float32, float16 or int32, or of sixteen uint8."""

    size: int
    dtype: str
    handle: Any

    @property
    def whole(self) -> "View":
        return View(self, 0, self.size)


@dataclass(frozen=True)
class View:
    storage: Storage
    offset: int
    size: int


@dataclass(frozen=True)
class Call:
    """A kernel with its memory."""

    kernel: Kernel
    reads: Mapping[str, View]
    out: View
    group: int
    pieces: int = 1  # launches that share its threads
    flush: bool = False  # after each piece, so that no GPU job grows long

    @property
    def ranges(self) -> list[range]:
        threads = self.kernel.threads
        step = -(-threads // (self.pieces * self.group)) * self.group
        return [range(first, min(first + step, threads)) for first in range(0, threads, step)]

    @property
    def dtypes(self) -> dict[str, str]:
        return {name: view.storage.dtype for name, view in self.reads.items()}


@dataclass(frozen=True)
class Status:
    """What the kernels have noted on the device since the last time it was asked."""

    overflowed: bool = False  # a number was too large for a half
    lost_launches: int = 0  # each launch's last thread counts itself; these did not


class Device(ABC):
    """Work runs in the order it was given. A driver's complaint is raised as DeviceError."""

    def __init__(self, info: DeviceInfo) -> None:
        self.info = info
        self.held: dict[Storage, int] = {}  # bytes

    @staticmethod
    @abstractmethod
    def discover() -> Survey: ...

    @abstractmethod
    def allocate(self, size: int, dtype: str) -> Storage: ...

    def allocate_result(self, size: int) -> Storage:
        """Float32 that only the host reads, so it may lie where reading needs no launch."""
        return self.allocate(size, "float32")

    @abstractmethod
    def release(self, storage: Storage) -> None: ...

    @abstractmethod
    def write(self, storage: Storage, numbers: np.ndarray) -> None:
        """Fill a storage from its start with numbers of its own type."""

    @abstractmethod
    def upload(self, storage: Storage, data: np.ndarray, direct: bool) -> Callable[[], float]:
        """Start sending bytes beside the running kernels; if `direct`, through no staging buffer.

        Returns a function that waits for their arrival and gives the seconds the transfer took.
        """

    @abstractmethod
    def prepare(self, calls: Sequence[Call]) -> list[Any]:
        """Compile and bind, so that each launch is ready to replay."""

    @abstractmethod
    def launch(self, launches: Sequence[Any]) -> None: ...

    @abstractmethod
    def wait(self, seconds: float | None = None) -> bool:
        """Whether the last launches finished, within the time if one is given."""

    def profile(self, launches: Sequence[Any]) -> list[float]:
        """Runs the launches, and gives the seconds that each added."""
        ends = [time.perf_counter()]
        for launch in launches:
            self.launch([launch])
            self.wait()
            ends.append(time.perf_counter())
        return np.diff(ends).tolist()

    @abstractmethod
    def read(self, view: View, group: int) -> np.ndarray:
        """As float32. `group` is for the kernel that may have to copy it out."""

    @abstractmethod
    def status(self) -> Status: ...

    @abstractmethod
    def close(self) -> None: ...

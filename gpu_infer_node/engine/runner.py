"""What the engine asks of a loaded model, wherever it runs."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..frames import Frame

Tensors = dict[str, np.ndarray]


@dataclass(frozen=True)
class Inference:
    frame: Frame
    outputs: Tensors
    timing: dict[str, float]  # milliseconds
    launched: float = 0.0  # when the device turned to it, by time.perf_counter


class Runner(ABC):
    """A frame is uploaded, launched and collected. One more may be uploaded meanwhile."""

    @abstractmethod
    def run(self, inputs: Mapping[str, np.ndarray]) -> Tensors: ...

    @abstractmethod
    def upload(self, frame: Frame) -> Any:
        """Returns a ticket for `launch` and `collect`."""

    @abstractmethod
    def launch(self, ticket: Any) -> None: ...

    @abstractmethod
    def linger(self, ticket: Any) -> None:
        """Return when the device is about to be free, the moment to upload the next frame."""

    @abstractmethod
    def collect(self, ticket: Any) -> Inference: ...

    @abstractmethod
    def close(self) -> None: ...

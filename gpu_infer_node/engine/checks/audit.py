"""Now and then, one live frame is checked against the reference, away from the frame path."""

import copy
import math
import os
import threading
import time

from ...errors import GpuInferError
from .compare import Limits
from .reference import Reference, Sample

_CPU_SHARE = 0.02


class Audit:
    def __init__(self, reference: Reference, period: float) -> None:
        self._reference, self._period = reference, period or math.inf
        self._next = time.monotonic() + self._period
        self._thread: threading.Thread | None = None
        self.mismatch: tuple[str, Sample] | None = None

    @property
    def due(self) -> bool:
        return time.monotonic() >= self._next

    def start(self, sample: Sample, limits: Limits) -> None:
        self._next = math.inf
        arguments = copy.deepcopy(sample), limits  # the caller may reuse its arrays
        self._thread = threading.Thread(target=self._check, args=arguments, name="gpu_infer audit")
        self._thread.start()

    def _check(self, sample: Sample, limits: Limits) -> None:
        started = time.monotonic()
        try:
            self._reference.check(sample, limits)
        except GpuInferError as error:
            self.mismatch = f"An audit found a wrong result. {error}", sample
        finally:
            affordable = time.thread_time() / (_CPU_SHARE * len(os.sched_getaffinity(0)))
            self._next = started + max(self._period, affordable)

    def close(self) -> None:
        if self._thread:
            self._thread.join()

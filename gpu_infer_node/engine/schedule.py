"""When to replay the probe, when to audit a live frame, and when to retry a faster way."""

import math
import os
import time


class ProbeSchedule:
    """Every 2 s or 30 frames, whichever is longer. At most 10 s, unless that costs a tenth."""

    def __init__(self, audit_period: float) -> None:
        self._is_on = audit_period > 0
        self.restart(0)

    def restart(self, cost: float) -> None:
        self.frames, self._last, self._longest = 0, time.monotonic(), max(10, 10 * cost)

    def seconds_left(self) -> float | None:
        if not self._is_on:
            return None
        return max(self._last + (2 if self.frames >= 30 else self._longest) - time.monotonic(), 0)


class AuditSchedule:
    _CPU_SHARE = 0.015  # which leaves room under 2% for sending the frame

    def __init__(self, audit_period: float) -> None:
        self._period = audit_period or math.inf
        self._next = time.monotonic() + self._period

    @property
    def is_due(self) -> bool:
        return time.monotonic() >= self._next

    def begin(self) -> None:
        self._next = math.inf

    def end(self, cpu_seconds: float) -> None:
        affordable = cpu_seconds / (self._CPU_SHARE * len(os.sched_getaffinity(0)))
        self._next = time.monotonic() + max(self._period, affordable)


class BackOff:
    """The wait doubles with each retry, up to an hour. It starts anew after a quiet hour."""

    _FIRST, _LONGEST = 3.0, 3600.0

    def __init__(self) -> None:
        self._wait, self._last = 0.0, -math.inf

    def next_wait(self, cost: float = 0.0) -> float:
        """`cost` is the seconds that the last retry took."""
        if time.monotonic() > self._last + self._LONGEST:
            self._wait = 0.0
        self._wait = min(max(2 * self._wait, self._FIRST, 5 * cost), self._LONGEST)
        self._last = time.monotonic() + self._wait
        return self._wait

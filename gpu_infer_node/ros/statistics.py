"""What became of the frames, counted from any thread."""

import logging
import threading
import time
from collections import Counter, deque

import numpy as np

_RATE_SECONDS = 5.0
_MAX_REASONS_LOGGED = 32

log = logging.getLogger(__name__)


class Statistics:
    def __init__(self) -> None:
        self.counts = Counter(received=0, processed=0, dropped=0, skipped=0, rejected=0, failed=0)
        self.reasons: dict[str, str] = {}  # the latest, for "rejected" and "failed"
        self._times: dict[str, deque[float]] = {event: deque(maxlen=512) for event in self.counts}
        self._latencies: deque[float] = deque(maxlen=200)
        self._logged: set[str] = set()
        self._lock = threading.Lock()

    def count(self, event: str, reason: str = "") -> None:
        with self._lock:
            self.counts[event] += 1
            self._times[event].append(time.monotonic())
            if reason:
                self.reasons[event] = reason
            if reason and reason not in self._logged and len(self._logged) < _MAX_REASONS_LOGGED:
                self._logged.add(reason)
                log.warning(
                    "A frame %s: %s", "failed" if event == "failed" else f"was {event}", reason
                )

    def processed(self, latency_ms: float) -> None:
        self.count("processed")
        with self._lock:
            self._latencies.append(latency_ms)

    def recent(self, event: str) -> list[float]:
        with self._lock:
            return [at for at in self._times[event] if at > time.monotonic() - _RATE_SECONDS]

    def rate(self, event: str) -> float:
        times = self.recent(event)
        return (len(times) - 1) / (times[-1] - times[0]) if len(set(times)) > 1 else 0.0

    def latencies(self) -> dict[str, float]:
        with self._lock:
            known = list(self._latencies)
        return {f"latency_p{p}_ms": float(np.percentile(known, p)) for p in (50, 90, 99) if known}

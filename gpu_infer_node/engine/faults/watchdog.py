"""A time limit on every call into a driver. A call that hangs cannot be taken back."""

import atexit
import faulthandler
import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, ClassVar, cast

from ...backends import Device
from ...errors import StoppedError

_TICK_SECONDS = 0.25
_COMPILER_FACTOR = 10
_GRACE_SECONDS, _SLACK_SECONDS = 15, 2
_STDERR = 2


class Watchdog:
    """`on_hang` is called from a thread of its own, while the device's thread stays stuck."""

    has_fired: ClassVar[bool] = False
    _deadlines: ClassVar[dict["Watchdog", float]] = {}
    _lock: ClassVar = threading.RLock()

    def __init__(self, seconds: float, on_hang: Callable[[StoppedError], None]) -> None:
        self.seconds = seconds
        self._call: tuple[str, float] | None = None
        self._closed = threading.Event()
        self._thread = threading.Thread(
            target=self._watch, args=[on_hang], name="gpu_infer watchdog", daemon=True
        )
        self._thread.start()

    def guard(self, device: Device) -> Device:
        return cast(Device, _Guarded(device, self))

    @contextmanager
    def watching(self, what: str, factor: int = 1) -> Iterator[None]:
        with self._lock:
            self._call = what, self.seconds * factor
            # Setting the timer starts a thread, so the calls of one frame share a setting.
            seconds = self.seconds * factor + _GRACE_SECONDS
            if abs(time.monotonic() + seconds - self._deadlines.get(self, 0)) > _SLACK_SECONDS:
                self._set_last_resort(seconds)
        try:
            yield
        finally:
            self._call = None

    def rest(self) -> None:
        """Stop the last resort's timer, unless a call is under way."""
        with self._lock:
            if not self._call and self in self._deadlines:
                self._set_last_resort(None)

    def _set_last_resort(self, seconds: float | None) -> None:
        """A call that hangs holding the GIL stops `_watch` too, but not faulthandler's timer."""
        with self._lock:
            self._deadlines.pop(self, None)
            if seconds:
                self._deadlines[self] = time.monotonic() + seconds
            if self._deadlines:
                left = max(max(self._deadlines.values()) - time.monotonic(), 1)
                faulthandler.dump_traceback_later(left, file=_STDERR, exit=True)
            else:
                faulthandler.cancel_dump_traceback_later()

    def _watch(self, on_hang: Callable[[StoppedError], None]) -> None:
        watched, waited = None, 0.0
        while not self._closed.wait(_TICK_SECONDS):  # counting ticks forgives a suspended process
            self.rest()
            call = self._call
            watched, waited = call, waited + _TICK_SECONDS if call is watched else 0.0
            if call and waited >= call[1]:
                Watchdog.has_fired = True
                self._set_last_resort(None)
                atexit.register(signal.alarm, _GRACE_SECONDS)  # the driver's clean-up may hang too
                message = f"The GPU hangs: {call[0]} has not returned in {call[1]:.0f} s."
                on_hang(StoppedError(f"{message} Restart the process, or else the board."))
                return

    def close(self) -> None:
        self._closed.set()
        self.rest()
        if threading.current_thread() is not self._thread:
            self._thread.join()


class _Guarded:
    def __init__(self, device: Device, watchdog: Watchdog) -> None:
        self.info, self.held = device.info, device.held
        self._device, self._watchdog = device, watchdog

    def __getattr__(self, name: str) -> Any:
        what = f"'{name}' on {self.info.name}"
        watched = self._watchdog.watching(what, _COMPILER_FACTOR if name == "prepare" else 1)
        method = watched(getattr(self._device, name))
        if name == "upload":  # it hands back a wait of its own
            return lambda *arguments: watched(method(*arguments))
        return method

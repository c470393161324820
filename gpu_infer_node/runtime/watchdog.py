"""A time limit on every call into a driver. A call that hangs cannot be taken back."""

import atexit
import ctypes
import faulthandler
import itertools
import mmap
import os
import signal
import subprocess
import sys
import threading
from collections.abc import Callable
from functools import cache
from typing import Any, cast

from ..backends import Device, DeviceInfo, open_device
from ..errors import DeviceError, HangError
from ..isolation import memory_file
from . import watcher

_TICKS = 8  # in one time limit
_COMPILER_FACTOR = _SLOW_FRAME_FACTOR = 10
_COMPILING = ("prepare", "load_binaries", "binaries")
_DEFERRING = ("upload", "queue_read", "queue_status")  # these return a wait of their own
_STDERR, _SIGEV_THREAD = 2, 2


class Watchdog:
    """`on_hang` is called from a thread of its own, while the device's thread stays stuck.

    A call only writes its number into shared memory, which the process in watcher.py reads.
    """

    def __init__(self, seconds: float, on_hang: Callable[[HangError], None]) -> None:
        self.seconds, self._timeout, self._on_hang = seconds, seconds, on_hang
        self._numbers, self._doing = itertools.count(1), ""
        self._watcher: subprocess.Popen[bytes] | None = None
        self._closed = threading.Event()

    def allow_for(self, frame_seconds: float) -> None:
        """A model that is very slow on its device is not hung."""
        self.seconds = max(self._timeout, _SLOW_FRAME_FACTOR * frame_seconds)

    def open_device(self, info: DeviceInfo) -> Device:
        """Every call to it is watched."""
        if not self._watcher:
            self._start_watcher()
        device = self.watched(open_device, f"opening {info.name}")(info)
        return cast(Device, _WatchedDevice(device, self))

    def watched(self, function: Callable[..., Any], doing: str, factor: int = 1) -> Any:
        def call(*arguments: Any) -> Any:
            self._doing = doing
            watcher.STATE.pack_into(self._state, 0, next(self._numbers), self.seconds * factor)
            try:
                return function(*arguments)
            finally:
                watcher.STATE.pack_into(self._state, 0, 0, 0)

        return call

    def _start_watcher(self) -> None:
        try:
            with memory_file("gpu_infer watchdog") as file:
                file.truncate(watcher.STATE.size)
                self._state = mmap.mmap(file.fileno(), 0)
                files = file.fileno(), _exit_queue()
                arguments = os.getpid(), *files, self.seconds / _TICKS
                self._watcher = subprocess.Popen(
                    [sys.executable, "-I", "-S", watcher.__file__, *map(str, arguments)],
                    stdin=subprocess.PIPE,
                    stdout=subprocess.PIPE,
                    pass_fds=[each for each in files if each >= 0],
                    start_new_session=True,  # a Ctrl-C is for the parent
                )
        except OSError as error:
            raise DeviceError(f"The watchdog could not be started: {error}.") from error
        self._thread = threading.Thread(
            target=self._listen, args=[self._watcher], name="gpu_infer watchdog", daemon=True
        )
        self._thread.start()

    def _listen(self, process: "subprocess.Popen[bytes]") -> None:
        with process:
            for line in process.stdout or ():
                # The call may have ended, with its thread only waiting for the GIL.
                self._closed.wait(0.25)
                call, limit = watcher.STATE.unpack(self._state)
                if call == int(line):
                    process.kill()
                    # The driver's own clean-up may hang too.
                    atexit.register(signal.alarm, watcher.GRACE_SECONDS)
                    message = f"The GPU hangs: {self._doing} has not returned in {limit:.0f} s."
                    self._on_hang(HangError(f"{message} Restart the process, or else the board."))
                    return

    def close(self) -> None:
        self._closed.set()
        if self._watcher:
            self._watcher.kill()
            self._thread.join()


class _WatchedDevice:
    def __init__(self, device: Device, watchdog: Watchdog) -> None:
        self.info, self.held = device.info, device.held
        self._device, self._watchdog = device, watchdog

    def __getattr__(self, name: str) -> Any:
        watched, doing = self._watchdog.watched, f"'{name}' on {self.info.name}"
        factor = _COMPILER_FACTOR if name in _COMPILING else 1
        method = watched(getattr(self._device, name), doing, factor)

        def deferring(*arguments: Any) -> Any:
            return watched(method(*arguments), doing)

        setattr(self, name, deferring if name in _DEFERRING else method)  # so it is wrapped once
        return getattr(self, name)


class _SignalEvent(ctypes.Structure):
    _fields_ = (
        ("value", ctypes.c_void_p),
        ("signal", ctypes.c_int),
        ("notify", ctypes.c_int),
        ("function", ctypes.c_void_p),
        ("rest", ctypes.c_void_p * 5),
    )


@cache
def _exit_queue() -> int:
    """Lets the watcher end this process with a traceback and status 1, without the GIL.

    A message on the queue makes the C library call _exit(1). Without a queue it sends SIGKILL.
    """
    faulthandler.register(watcher.TRACEBACK_SIGNAL, file=_STDERR)
    library, name = ctypes.CDLL("librt.so.1"), f"/gpu_infer.{os.urandom(8).hex()}".encode()
    one_small_message = (ctypes.c_long * 8)(0, 1, 1)
    queue: int = library.mq_open(name, os.O_RDWR | os.O_CREAT, 0o600, one_small_message)
    library.mq_unlink(name)
    exit_at_once = ctypes.cast(library._exit, ctypes.c_void_p)
    library.mq_notify(queue, ctypes.byref(_SignalEvent(1, 0, _SIGEV_THREAD, exit_at_once)))
    return queue

"""Calling a function in a child process, where a driver can crash and memory is given back."""

import ctypes
import logging
import logging.handlers
import os
import pickle
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, BinaryIO, NoReturn, TypeVar

from .errors import CrashError, DeviceError, GpuInferError, TooLargeError

T = TypeVar("T")
_CRASH_SIGNALS = {signal.SIGABRT, signal.SIGBUS, signal.SIGFPE, signal.SIGILL, signal.SIGSEGV}
_PR_SET_PDEATHSIG = _MFD_CLOEXEC = 1


def memory_file(name: str) -> BinaryIO:
    """Through the C library, because conda's Python has no os.memfd_create."""
    descriptor = ctypes.CDLL(None, use_errno=True).memfd_create(name.encode(), _MFD_CLOEXEC)
    if descriptor < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    return open(descriptor, "r+b")


class ChildProcesses:
    """Runs functions in child processes, which `close` ends from any thread."""

    def __init__(self) -> None:
        self._running: set[subprocess.Popen[bytes]] = set()
        self._closed = False
        self.cpu_seconds = 0.0  # of all that have answered

    def run(self, function: Callable[..., T], *arguments: Any, seconds: float | None = None) -> T:
        """Raises the function's own GpuInferError, or a DeviceError if it does not finish."""
        try:
            # The answer comes in a file in memory: drivers print to pipes, and disks may be full.
            with memory_file("gpu_infer answer") as answer:
                status, log = self._wait(pickle.dumps((function, arguments)), answer, seconds)
                answer.seek(0)
                pickled = answer.read()
        except OSError as error:
            raise DeviceError(f"A child process could not be started: {error}.") from error
        if -status in _CRASH_SIGNALS:
            raise CrashError(f"The driver crashed ({signal.strsignal(-status)}).")
        if status < 0:  # by the user, the service manager, or the kernel for want of memory
            raise DeviceError(f"A child process was ended from outside, by signal {-status}.")
        if status or not pickled:
            last_line = log.decode(errors="replace").strip().rpartition("\n")[2]
            raise CrashError(f"The driver ended the process. {last_line}")
        result: T | GpuInferError
        result, records, cpu_seconds = pickle.loads(pickled)
        self.cpu_seconds += cpu_seconds
        for name, level, message in records:
            logging.getLogger(name).log(level, "%s", message)
        if isinstance(result, GpuInferError):
            raise result
        return result

    def _wait(self, request: bytes, answer: BinaryIO, seconds: float | None) -> tuple[int, bytes]:
        with subprocess.Popen(
            [sys.executable, "-c", f"from {__name__} import serve; serve()", str(answer.fileno())],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
            pass_fds=[answer.fileno()],
            cwd=Path(__file__).parents[1],  # finds this package, and none of the user's files
            env=os.environ | {"OPENBLAS_NUM_THREADS": "1"},  # its idle threads would spin
            start_new_session=True,  # a Ctrl-C is for the parent
        ) as child:
            self._running.add(child)
            try:
                if self._closed:
                    child.kill()
                _, log = child.communicate(request, seconds)
            except subprocess.TimeoutExpired:
                raise CrashError(f"The driver did not answer within {seconds:g} s.") from None
            finally:
                child.kill()
                self._running.discard(child)
        return child.returncode, log

    def close(self) -> None:
        self._closed = True
        for child in list(self._running):
            child.kill()


def isolated(function: Callable[..., T], *arguments: Any, seconds: float | None = None) -> T:
    return ChildProcesses().run(function, *arguments, seconds=seconds)


_log = logging.handlers.BufferingHandler(sys.maxsize)
_answering = threading.Lock()


def answer(result: Any) -> NoReturn:
    """In a child process, from any thread: give the parent this result or error, and exit."""
    with _answering, open(int(sys.argv[1]), "wb") as file:
        records = [(record.name, record.levelno, record.getMessage()) for record in _log.buffer]
        pickle.dump((result, records, time.process_time()), file)
        file.flush()
        os._exit(0)  # a driver's own clean-up is one more place to crash


def serve() -> NoReturn:
    ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
    package = logging.getLogger(__package__)
    package.setLevel(logging.INFO)
    package.addHandler(_log)
    try:
        function, arguments = pickle.load(sys.stdin.buffer)
        answer(function(*arguments))
    except GpuInferError as error:
        answer(error)
    except MemoryError:
        answer(TooLargeError("There is not enough memory."))
    except Exception as error:  # not a crash of the driver, so it must not be counted as one
        answer(DeviceError(f"{type(error).__name__}: {error}"))

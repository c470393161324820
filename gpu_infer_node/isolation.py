"""Calling a function in a process of its own, where a driver can crash or hang harmlessly."""

import os
import pickle
import signal
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

from .errors import CrashError, GpuInferError

T = TypeVar("T")


def isolated(function: Callable[..., T], *arguments: Any, seconds: float | None = None) -> T:
    """Raises the function's own GpuInferError, or CrashError if its process does not finish."""
    with tempfile.TemporaryFile() as answer:  # not a pipe: drivers print to those
        try:
            child = subprocess.run(
                [sys.executable, "-m", __name__, str(answer.fileno())],
                input=pickle.dumps((function, arguments)),
                capture_output=True,
                timeout=seconds,
                pass_fds=[answer.fileno()],
                cwd=Path(__file__).parents[1],  # finds this package, and none of the user's files
                start_new_session=True,  # a Ctrl-C meant for the parent must not look like a crash
            )
        except subprocess.TimeoutExpired:
            raise CrashError(f"The driver did not answer within {seconds:g} s.") from None
        if child.returncode < 0:
            raise CrashError(f"The driver crashed ({signal.strsignal(-child.returncode)}).")
        answer.seek(0)
        if not (pickled := answer.read()):
            last_words = child.stderr.decode(errors="replace").strip().rpartition("\n")[2]
            raise CrashError(f"The driver ended the process. {last_words}")
    result: T | GpuInferError = pickle.loads(pickled)
    if isinstance(result, GpuInferError):
        raise result
    return result


def _serve() -> None:
    function, arguments = pickle.load(sys.stdin.buffer)
    try:
        result = function(*arguments)
    except GpuInferError as error:
        result = error
    with open(int(sys.argv[1]), "wb") as answer:
        pickle.dump(result, answer)
    os._exit(0)  # a driver's own clean-up is one more place to crash


if __name__ == "__main__":
    _serve()

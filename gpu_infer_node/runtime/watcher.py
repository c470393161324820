"""The watchdog's process. It is run as a script, and imports nothing of the package.

It is a process because a driver can hang while holding the GIL, and it counts ticks rather than
reading a clock, because the program that it watches may be suspended.
"""

import ctypes
import mmap
import os
import select
import signal
import struct
import sys
import time

STATE = struct.Struct("Qd")  # the number of the call under way or 0, and its limit in seconds
TRACEBACK_SIGNAL = signal.SIGRTMAX - 1
GRACE_SECONDS = 15


def _is_suspended(pid: int) -> bool:
    with open(f"/proc/{pid}/stat") as file:
        return file.read().rpartition(") ")[2][0] in "Tt"


def _end(pid: int, exit_queue: int, seconds: float) -> None:
    print(
        f"Timeout: a GPU driver has held Python for {seconds:.0f} s.", file=sys.stderr, flush=True
    )
    os.kill(pid, TRACEBACK_SIGNAL)
    time.sleep(0.5)
    ctypes.CDLL("librt.so.1").mq_send(exit_queue, b"", ctypes.c_size_t(0), 0)
    time.sleep(0.5)
    if os.getppid() == pid:
        os.kill(pid, signal.SIGKILL)


def main(pid: int, state_file: int, exit_queue: int, tick: float) -> None:
    """Prints the number of a call that is overdue. Its parent closes standard input to end it."""
    state, watched, waited = mmap.mmap(state_file, STATE.size), 0, 0.0
    while not select.select([sys.stdin], [], [], tick)[0] and os.getppid() == pid:
        call, limit = STATE.unpack(state)
        if call != watched or not call or _is_suspended(pid):
            watched, waited = call, 0.0
            continue
        waited += tick
        if waited >= limit + GRACE_SECONDS:
            return _end(pid, exit_queue, waited)
        if waited >= limit:
            print(call, flush=True)


if __name__ == "__main__":
    main(int(sys.argv[1]), int(sys.argv[2]), int(sys.argv[3]), float(sys.argv[4]))

"""Keeps a long-lived node's memory level. Other C libraries than glibc lack these calls."""

import ctypes
import gc
from contextlib import suppress

_M_ARENA_MAX, _ARENAS = -8, 2


def share_between_threads() -> None:
    """Else each model's new threads get heaps of their own, and every heap keeps its peak."""
    with suppress(AttributeError):
        ctypes.CDLL(None).mallopt(_M_ARENA_MAX, _ARENAS)


def give_back() -> None:
    gc.collect()
    with suppress(AttributeError):
        ctypes.CDLL(None).malloc_trim(0)

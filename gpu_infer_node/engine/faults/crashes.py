"""Counting the loads that never came back.

A load holds a lock on a marker file and removes it when done. An unlocked marker is from a
process that died; a locked one is from a neighbour that is loading right now.
"""

import atexit
import fcntl
import os
import uuid
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from ...paths import cache_folder
from .watchdog import Watchdog

_ours: set[Path] = set()


@contextmanager
def marked(key: str) -> Iterator[None]:
    marker = cache_folder() / "loading" / f"{key}.{uuid.uuid4().hex}"
    with ExitStack() as stack:
        with suppress(OSError):  # with a read-only cache, crashes go uncounted
            marker.parent.mkdir(parents=True, exist_ok=True)
            draft = stack.enter_context(marker.with_name(f"new.{marker.name}").open("w"))
            fcntl.flock(draft, fcntl.LOCK_EX)
            os.rename(draft.name, marker)
            os.fsync(draft.fileno())  # a GPU can take the whole board down
        _ours.add(marker)
        try:
            yield
        finally:
            _remove(marker)
            forget(key)  # the count is of crashes in a row


def count(key: str) -> int:
    return len(_orphans(key))


def forget(key: str) -> None:
    for marker in _orphans(key):
        _remove(marker)


@atexit.register
def excuse() -> None:
    """This process is ending by choice, so a load still under way has not crashed."""
    for marker in [] if Watchdog.has_fired else list(_ours):
        _remove(marker)


def _remove(marker: Path) -> None:
    _ours.discard(marker)
    with suppress(OSError):
        marker.unlink()


def _orphans(key: str) -> list[Path]:
    orphans = []
    with suppress(OSError):
        for marker in (cache_folder() / "loading").glob(f"{key}.*"):
            with suppress(OSError), marker.open() as file:
                fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
                orphans.append(marker)
    return orphans

"""Which loads have crashed or hung a driver, or taken the whole board down.

A load holds a lock on a marker file and removes it when done. So an unlocked marker is from a
process that died, and a locked one is from a neighbour that is loading now.
"""

import atexit
import fcntl
import os
import uuid
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from ..paths import cache_folder, write_atomically

BOOT_ID = Path("/proc/sys/kernel/random/boot_id")
_CRASHED, _HOPELESS = "crashed", "hopeless"
_REPRODUCED = 2
_own_markers: set[Path] = set()


class Crashes:
    """Of one model on one device. A file is named "<key>.<boot or event>.<random>"."""

    def __init__(self, key: str) -> None:
        self._key = key
        self._unwritten: list[str] = []
        self._has_crashed = False

    @contextmanager
    def loading(self, durably: bool = False) -> Iterator[None]:
        """With `durably`, the marker is on the disk before the GPU can take the board down."""
        marker = self._new_file(_boot())
        _own_markers.add(marker)
        with ExitStack() as stack:
            stack.callback(_remove, marker)
            with suppress(OSError):
                marker.parent.mkdir(parents=True, exist_ok=True)
                draft = stack.enter_context(marker.with_name(f"new.{marker.name}").open("w"))
                fcntl.flock(draft, fcntl.LOCK_EX)
                os.rename(draft.name, marker)
                if durably:
                    os.fsync(draft.fileno())
            yield

    @property
    def has_reproduced(self) -> bool:
        """A process that died in this boot is no evidence: it may have been killed."""
        events = self._events()
        boots = set(events) - {_CRASHED, _HOPELESS, _boot()}
        return events.count(_CRASHED) + len(boots) >= _REPRODUCED

    @property
    def is_in_doubt(self) -> bool:
        """Whether a child process should show that loading is safe, before this one tries."""
        return _boot() in self._events() if self.has_reproduced else bool(self._events())

    @property
    def is_hopeless(self) -> bool:
        return _HOPELESS in self._events()

    def record_crash(self) -> None:
        """A start writes down one at most, as all its crashes may have one passing cause."""
        if self._has_crashed:
            self._unwritten.append(_CRASHED)
        else:
            self._record(_CRASHED)
        self._has_crashed = True

    def record_hopeless(self) -> None:
        if self._unwritten:
            self._unwritten.append(_HOPELESS)
        else:
            self._record(_HOPELESS)

    def forget(self) -> None:
        self._unwritten.clear()
        forget(f"{self._key}.*")

    def forget_interruptions(self) -> None:
        forget(f"{self._key}.{_boot()}.*")

    def _record(self, event: str) -> None:
        """The file has content, so a crash that a full disk caused is not remembered."""
        try:
            write_atomically(self._new_file(event), event)
        except OSError:
            self._unwritten.append(event)

    def _new_file(self, event: str) -> Path:
        return _folder() / f"{self._key}.{event}.{uuid.uuid4().hex}"

    def _events(self) -> list[str]:
        return [file.name.split(".")[1] for file in _unlocked(f"{self._key}.*")] + self._unwritten


def forget(pattern: str) -> None:
    for file in _unlocked(pattern):
        _remove(file)


def keep_own_markers() -> None:
    """A load has hung, and the next start should know."""
    _own_markers.clear()


@atexit.register
def remove_own_markers() -> None:
    """This process is ending by choice, so a load that is under way has not crashed."""
    for marker in list(_own_markers):
        _remove(marker)


def _folder() -> Path:
    return cache_folder() / "loading"


def _boot() -> str:
    with suppress(OSError):
        return BOOT_ID.read_text().strip()
    return "unknown"


def _remove(file: Path) -> None:
    _own_markers.discard(file)
    with suppress(OSError):
        file.unlink()


def _unlocked(pattern: str) -> list[Path]:
    files = []
    with suppress(OSError):
        for path in _folder().glob(pattern):
            with suppress(OSError), path.open() as file:
                fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
                files.append(path)
    return files

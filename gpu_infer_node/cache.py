"""What the engine keeps between starts. An entry that is damaged or missing only costs time."""

import hashlib
import os
import struct
import zlib
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

from . import serialisation
from .errors import GpuInferError
from .paths import cache_folder, data_folder, write_atomically

FORMAT = 1
MAX_BYTES = 2**30
_HEADER = struct.Struct("<II")  # the format, and a CRC-32 of the entry's name and content


class DamagedEntryError(GpuInferError):
    pass


def key(*facts: object) -> str:
    """Any change to the package gives other keys, so no release reads another's entries."""
    return hashlib.sha256(repr((facts, _package_digest())).encode()).hexdigest()[:32]


@cache
def _package_digest() -> str:
    files = [*Path(__file__).parent.rglob("*.py"), *(data_folder() / "shaders").rglob("*.*")]
    return hashlib.sha256(b"".join(file.read_bytes() for file in sorted(files))).hexdigest()


class Entry:
    """A stored value. It stays readable after its file has been replaced or evicted."""

    def __init__(self, name: str, content: bytes | int) -> None:
        """`content` is an open file descriptor, or the bytes if there is no file."""
        self.name, self._content = name, content

    def read(self) -> Any:
        return serialisation.loads(self._payload())

    def is_whole(self) -> bool:
        with suppress(DamagedEntryError):
            return bool(self._payload())
        return False

    def _payload(self) -> memoryview:
        content = memoryview(self._bytes())
        header, payload = content[: _HEADER.size], content[_HEADER.size :]
        if header != _header(self.name, payload):
            raise DamagedEntryError(f"The cache entry {self.name} is damaged.")
        return payload

    def _bytes(self) -> bytes:
        if isinstance(self._content, bytes):
            return self._content
        try:
            return os.pread(self._content, min(os.fstat(self._content).st_size, MAX_BYTES), 0)
        except OSError as error:
            raise DamagedEntryError(f"Cannot read the cache entry {self.name}: {error}") from error

    def __reduce__(self) -> tuple[Any, ...]:
        return Entry, (self.name, self._bytes())

    def __del__(self, close: Callable[[int], None] = os.close) -> None:
        if isinstance(self._content, int):
            close(self._content)


def _header(name: str, payload: bytes | memoryview) -> bytes:
    return _HEADER.pack(FORMAT, zlib.crc32(payload, zlib.crc32(name.encode())))


def _folder() -> Path:
    return cache_folder() / "compiled"


def find(name: str) -> Entry | None:
    with suppress(OSError):
        os.utime(_folder() / name)  # so that eviction goes by the last use
    with suppress(OSError):
        return Entry(name, os.open(_folder() / name, os.O_RDONLY))
    return None


def recall(name: str) -> Any:
    """The stored value, or None."""
    with suppress(DamagedEntryError):
        return entry.read() if (entry := find(name)) else None
    return None


def store(name: str, value: Any) -> Entry:
    """If the entry cannot be written, the one returned is kept in memory."""
    content = _content(name, value)
    if len(content) <= MAX_BYTES // 2:  # a model has two large entries
        with suppress(OSError):
            _evict(MAX_BYTES - len(content))
            write_atomically(_folder() / name, content)
            return Entry(name, os.open(_folder() / name, os.O_RDONLY))
    return Entry(name, content)


def in_memory(value: Any) -> Entry:
    return Entry("", _content("", value))


def _content(name: str, value: Any) -> bytes:
    payload = serialisation.dumps(value)
    return _header(name, payload) + payload


def names(pattern: str) -> list[str]:
    return [path.name for path in _folder().glob(pattern)]


def remove(name: str) -> None:
    with suppress(OSError):
        (_folder() / name).unlink()


def _evict(room: int) -> None:
    """Removes the least recently used files until the rest fit in `room` bytes."""
    files = []
    for path in _folder().rglob("*"):
        with suppress(OSError):  # another process may be evicting too
            files.append((path.stat(), path))
    for status, path in sorted(files, key=lambda file: -file[0].st_mtime_ns):
        room -= status.st_size
        if room < 0:
            with suppress(OSError):
                path.unlink()

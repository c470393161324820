"""Spots an output left over from an earlier frame: the same numbers for a different input."""

import zlib
from collections.abc import Iterable

import numpy as np

_REMEMBERED = 64
_SAMPLED_WORDS = 8192


def _fingerprint(array: np.ndarray) -> tuple[int, int]:
    """The sum sees a change anywhere, and the sample sees things move. Both run at memory speed."""
    data = np.ascontiguousarray(array).reshape(-1).view(np.uint8)
    words = data[: data.size // 8 * 8].view(np.uint64)
    sample = words[:: words.size // _SAMPLED_WORDS | 1].tobytes() + data[words.nbytes :].tobytes()
    return int(words.sum()), zlib.crc32(sample)


class Freshness:
    def __init__(self) -> None:
        self._causes: dict[object, object] = {}  # the inputs behind each recent output

    def is_suspect(self, inputs: Iterable[np.ndarray], outputs: Iterable[np.ndarray]) -> bool:
        """Only the reference can settle it: a change outside a crop leaves the output as it was."""
        cause, suspect = [_fingerprint(array) for array in inputs], False
        for effect in enumerate(map(_fingerprint, outputs)):
            suspect |= self._causes.pop(effect, cause) != cause
            self._causes[effect] = cause
        while len(self._causes) > _REMEMBERED:
            del self._causes[next(iter(self._causes))]
        return suspect

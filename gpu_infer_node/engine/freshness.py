"""Spots an output left over from an earlier frame: the same numbers for a different input."""

import zlib
from collections.abc import Iterable

import numpy as np

_REMEMBERED = 64
_SAMPLED_WORDS = 1024
_DOUBTS_IN_A_ROW, _FRAMES_BETWEEN_DOUBTS = 4, 30


def fingerprint(array: np.ndarray) -> tuple[int, int]:
    """The sum sees a change anywhere, and the sample sees things move. Both run at memory speed."""
    data = np.ascontiguousarray(array).reshape(-1).view(np.uint8)
    words = data[: data.size // 8 * 8].view(np.uint64)
    sample = words[:: words.size // _SAMPLED_WORDS | 1].tobytes() + data[words.nbytes :].tobytes()
    return int(words.sum()), zlib.crc32(sample)


class Freshness:
    """A repeat can be right: the output may be saturated, or the change outside a crop."""

    def __init__(self) -> None:
        self._causes: dict[object, object] = {}  # the inputs behind each recent output
        self._latest: list[object] = []
        self._budget: float = _DOUBTS_IN_A_ROW  # confirming costs two runs, so it is rationed

    def is_suspect(self, cause: object, outputs: Iterable[np.ndarray]) -> bool:
        """`cause` is the fingerprints of the inputs."""
        self._latest, suspect = list(enumerate(map(fingerprint, outputs))), False
        for effect in self._latest:
            earlier = self._causes.pop(effect, cause)
            suspect |= earlier is not None and earlier != cause
            self._causes[effect] = None if earlier is None else cause
        while len(self._causes) > _REMEMBERED:
            del self._causes[next(iter(self._causes))]
        self._budget = min(self._budget + 1 / _FRAMES_BETWEEN_DOUBTS, _DOUBTS_IN_A_ROW)
        return suspect and self._budget >= 1

    def trust_latest(self) -> None:
        """That output has been confirmed, so any input may give it."""
        self._causes |= dict.fromkeys(self._latest)
        self._budget -= 1

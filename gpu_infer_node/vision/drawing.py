"""Results drawn on their frame."""

from collections.abc import Sequence

import cv2
import numpy as np

from ..frames import Frame, on_cpu
from .classifier import Classification
from .detector import Detection

_FONT = cv2.FONT_HERSHEY_SIMPLEX
_MAX_CAPTIONS = 10
# BGR, all dark enough to carry white text.
_COLOURS = [
    (178, 114, 0),
    (0, 94, 213),
    (115, 158, 0),
    (140, 60, 170),
    (40, 40, 200),
    (0, 120, 150),
]


def draw(frame: Frame, results: Sequence[Detection | Classification], yuv_range: str) -> np.ndarray:
    """A BGR picture."""
    picture = on_cpu.to_bgr(frame, yuv_range).copy()
    scale = max(max(picture.shape) / 1300, 0.4)
    for place, result in reversed(list(enumerate(results))):  # the best ends on top
        colour = _COLOURS[result.class_index % len(_COLOURS)]
        text = f"{result.label} {result.score:.2f}"
        if isinstance(result, Detection):
            left, top, right, bottom = map(round, result.box)
            cv2.rectangle(picture, (left, top), (right, bottom), colour, max(round(4 * scale), 1))
            _caption(picture, text, left, top, colour, scale)
        elif place < _MAX_CAPTIONS:
            _caption(picture, text, 0, (place + 1) * _line_height(scale), colour, scale)
    return picture


def _line_height(scale: float) -> int:
    return round(38 * scale)


def _caption(
    picture: np.ndarray, text: str, left: int, bottom: int, colour: tuple[int, ...], scale: float
) -> None:
    weight, height = max(round(1.5 * scale), 1), _line_height(scale)
    width = cv2.getTextSize(text, _FONT, scale, weight)[0][0] + 6
    left, bottom = max(min(left, picture.shape[1] - width), 0), max(bottom, height)
    cv2.rectangle(picture, (left, bottom - height), (left + width, bottom), colour, cv2.FILLED)
    origin = left + 3, bottom - height // 4
    cv2.putText(picture, text, origin, _FONT, scale, (255, 255, 255), weight, cv2.LINE_AA)

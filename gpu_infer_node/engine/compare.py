"""Whether a device's tensor is the reference's, as a whole and channel by channel."""

from dataclasses import dataclass

import numpy as np

# Relative L2 for the whole tensor, and for its worst channel.
LIMITS = {"fp32": (1e-4, 1e-3), "fp16": (3e-2, 0.3)}
# A channel below this share of its tensor's scale holds little but rounding error.
_FAINT = {"fp32": 1e-3, "fp16": 1e-2}


@dataclass(frozen=True)
class Difference:
    whole: float
    channel: float
    worst_channel: int
    precision: str

    @property
    def acceptable(self) -> bool:
        whole, channel = LIMITS[self.precision]
        return self.whole <= whole and self.channel <= channel

    def __str__(self) -> str:
        whole, channel = LIMITS[self.precision]
        return (
            f"off by {self.whole:.1e} (limit {whole:g}), "
            f"and by {self.channel:.1e} in channel {self.worst_channel} (limit {channel:g})"
        )


def compare(actual: np.ndarray, expected: np.ndarray, precision: str) -> Difference:
    """Each channel counts on its own scale: beside a YOLO's boxes, its scores are nothing."""
    defined = np.isfinite(expected)
    wanted = _by_channel(np.where(defined, expected, 0))
    error = _by_channel(np.nan_to_num(np.where(defined, actual, 0), nan=1e30)) - wanted
    errors, scales = np.square(error).mean(axis=1), np.square(wanted).mean(axis=1)
    scale = max(scales.mean(), 1e-30)
    channels = np.sqrt(errors / np.maximum(scales, scale * _FAINT[precision] ** 2))
    worst = int(channels.argmax())
    return Difference(
        float(np.sqrt(errors.mean() / scale)), float(channels[worst]), worst, precision
    )


def _by_channel(tensor: np.ndarray) -> np.ndarray:
    """A detector's rows or columns, whichever are fewer; an image's planes; else all as one."""
    axis = None
    if tensor.ndim == 3:
        axis = 1 if tensor.shape[1] < tensor.shape[2] else 2
    elif tensor.ndim == 4:
        axis = 1
    elif tensor.ndim > 4:
        axis = -1
    if axis is None or tensor.size < 8 * tensor.shape[axis]:
        return tensor.reshape(1, -1).astype(np.float64)
    return np.moveaxis(tensor, axis, 0).reshape(tensor.shape[axis], -1).astype(np.float64)

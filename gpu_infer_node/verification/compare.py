"""Whether a device's tensor is the reference's, as a whole and channel by channel."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Limits:
    """Relative L2, for a whole tensor and for its worst channel."""

    whole: float
    channel: float
    faint: float  # a channel below this share of its tensor's scale is mostly rounding error
    # An error of this share of an image's scale is allowed in any channel. A channel that a Relu
    # has nearly silenced was summed from numbers as large as the others'.
    noise: float = 0.0


NETWORK = {"fp32": Limits(1e-4, 1e-3, 1e-3), "fp16": Limits(3e-2, 0.3, 1e-2)}
LAYER = {"fp32": NETWORK["fp32"], "fp16": Limits(2e-2, 0.2, 3e-2)}
# A live frame may be black or blank, which magnifies rounding error beyond the probe's.
LIVE = {"fp32": Limits(1e-3, 1e-2, 1e-3), "fp16": NETWORK["fp16"]}
# Against the device's own earlier output. A driver that recompiles a kernel may round differently.
REPLAY = {"fp32": NETWORK["fp32"], "fp16": Limits(3e-3, 3e-2, 1e-2)}
_SMALL_SCORE = 1e-3  # counts in a table of results, however large the boxes beside it


@dataclass(frozen=True)
class Difference:
    whole: float
    channel: float
    worst_channel: int
    limits: Limits

    @property
    def acceptable(self) -> bool:
        return self.whole <= self.limits.whole and self.channel <= self.limits.channel

    def __str__(self) -> str:
        return (
            f"off by {self.whole:.1e} (limit {self.limits.whole:.2g}), and by {self.channel:.1e} "
            f"in channel {self.worst_channel} (limit {self.limits.channel:.2g})"
        )


def compare(actual: np.ndarray, expected: np.ndarray, limits: Limits) -> Difference:
    """Each channel counts on its own scale: beside a YOLO's boxes, its scores are nothing."""
    defined = np.isfinite(expected)
    wanted = _by_channel(np.where(defined, expected, 0))
    error = _by_channel(np.nan_to_num(np.where(defined, actual, 0), nan=1e30)) - wanted
    errors, scales = np.square(error).mean(axis=1), np.square(wanted).mean(axis=1)
    scale = max(np.sqrt(scales.mean()), _SMALL_SCORE)
    floor = scale * limits.faint
    if expected.ndim != 4:
        floor = min(floor, _SMALL_SCORE)
    beyond_noise = np.maximum(np.sqrt(errors) - limits.noise * scale * (expected.ndim == 4), 0)
    channels = beyond_noise / np.maximum(np.sqrt(scales), max(floor, _SMALL_SCORE / 4))
    worst = int(channels.argmax())
    return Difference(float(np.sqrt(errors.mean()) / scale), float(channels[worst]), worst, limits)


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

"""A camera's bytes, checked once so that nothing later can read past them."""

import copy
import operator
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..errors import FrameError
from .encodings import ENCODINGS, Encoding

MAX_SIDE = 16384
MAX_BYTES = 2**30

_ARRAY_ENCODINGS = {
    ("uint8", 1): "mono8",
    ("uint8", 3): "bgr8",
    ("uint8", 4): "bgra8",
    ("uint16", 1): "mono16",
}


def check_size(width: int, height: int) -> None:
    if not (0 < width <= MAX_SIDE and 0 < height <= MAX_SIDE):
        raise FrameError(f"The frame is {width}x{height}; each side must be 1 to {MAX_SIDE}.")


def refuse_depth(encoding: str) -> None:
    if encoding in ("16UC1", "32FC1"):
        raise FrameError(f"A {encoding} frame is a depth image. Use the camera's colour topic.")


@dataclass(frozen=True)
class FrameFormat:
    width: int
    height: int
    encoding: str
    step: int
    is_bigendian: bool

    def __post_init__(self) -> None:
        check_size(self.width, self.height)
        across, down = self.layout.subsampling
        if self.width % across or self.height % down:
            sides = "width and height" if down > 1 else "width"
            raise FrameError(f"{self} is not valid: {self.encoding} needs an even {sides}.")
        if self.layout.family == "bayer" and min(self.width, self.height) < 3:
            raise FrameError(f"{self} is too small: a Bayer frame needs 3x3 pixels.")
        if self.step < self.row_bytes:
            raise FrameError(f"{self} needs {self.row_bytes} bytes a row, but step is {self.step}.")
        if self.size > MAX_BYTES:
            raise FrameError(f"{self} with step {self.step} is over the limit of 1 GiB.")

    def __str__(self) -> str:
        return f"{self.width}x{self.height} {self.encoding}"

    @property
    def layout(self) -> Encoding:
        return ENCODINGS[self.encoding]

    @property
    def row_bytes(self) -> int:
        return self.width * self.layout.pixel_bytes

    @property
    def chroma_step(self) -> int:
        return 2 * self.step // self.layout.subsampling[0]

    @property
    def size(self) -> int:
        """Bytes up to the last pixel; the last row's padding may be missing."""
        if self.layout.family != "yuv_planar":
            return (self.height - 1) * self.step + self.row_bytes
        across, down = self.layout.subsampling
        last_row = self.height * self.step + (self.height // down - 1) * self.chroma_step
        return last_row + 2 * self.width // across


def _check_array(array: np.ndarray, form: FrameFormat) -> None:
    """Other numbers or other rows would be read as noise."""
    has_rows = array.ndim > 1 and len(array) == form.height > 1
    is_pixels = array.dtype.kind == "u" and form.layout.pixel_bytes % array.itemsize == 0
    if not is_pixels or (has_rows and array[0].nbytes != form.step):
        given = f"An array of {array.dtype} with shape {array.shape}"
        raise FrameError(f"{given} is not {form} with step {form.step}.")


class Frame:
    """An image as a camera sends it. `step` is the bytes in a row, padding included."""

    def __init__(
        self,
        data: Any,
        width: int,
        height: int,
        encoding: str,
        step: int | None = None,
        is_bigendian: bool = False,
    ) -> None:
        if str(encoding) not in ENCODINGS:
            refuse_depth(encoding)
            known = ", ".join(ENCODINGS)
            raise FrameError(f"The encoding {encoding!r:.40} is not supported. Use one of {known}.")
        try:
            width, height = operator.index(width), operator.index(height)
            step = width * ENCODINGS[encoding].pixel_bytes if step is None else operator.index(step)
            data = np.ascontiguousarray(data) if isinstance(data, np.ndarray) else data
            raw = np.frombuffer(data, np.uint8)
        except (TypeError, ValueError, BufferError) as error:
            raise FrameError(f"A frame takes bytes and whole-number sizes: {error}.") from error
        self.format = FrameFormat(width, height, encoding, step, bool(is_bigendian))
        if isinstance(data, np.ndarray):
            _check_array(data, self.format)
        if raw.size < self.format.size:
            raise FrameError(
                f"{self.format} with step {step} needs {self.format.size} bytes, "
                f"but the frame has {raw.size}."
            )
        self.data = raw[: self.format.size]

    def copy(self) -> "Frame":
        """For keeping: a caller may reuse its array."""
        return copy.deepcopy(self)

    @classmethod
    def of(cls, image: "Frame | np.ndarray") -> "Frame":
        """A frame as it is, or an array as OpenCV gives it: BGR, BGRA or grey."""
        if isinstance(image, Frame):
            return image
        if not isinstance(image, np.ndarray):
            hint = " cv2.imread gives None for a file it cannot read." if image is None else ""
            raise FrameError(
                f"An image is a BGR array or a Frame, not {type(image).__name__}.{hint}"
            )
        channels = image.shape[2] if image.ndim == 3 else 1
        encoding = _ARRAY_ENCODINGS.get((image.dtype.name, channels))
        if image.ndim not in (2, 3) or not encoding:
            raise FrameError(
                f"An array of {image.dtype} with shape {image.shape} is not an image. "
                "Give uint8 of height x width x 3, in BGR order."
            )
        height, width = image.shape[:2]
        return cls(image, width, height, encoding, is_bigendian=image.dtype.byteorder == ">")

"""JPEG, PNG and the other compressed forms that OpenCV reads."""

import io
import warnings
from typing import Any

import cv2
import numpy as np
from PIL import Image

from ..errors import FrameError
from .frame import check_size

_JPEG_END = b"\xff\xd9"


def decode(data: Any) -> np.ndarray:
    """The picture in these bytes as BGR, upright."""
    try:
        # The header alone, so that a huge declared size is refused before it is allocated.
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", Image.DecompressionBombWarning)
            header = Image.open(stream := io.BytesIO(data))
        check_size(*header.size)
        # OpenCV 4 fills the rest of a cut-off JPEG with grey, and says nothing.
        cut_off = header.format in ("JPEG", "MPO") and _JPEG_END not in stream.read()
        picture = None if cut_off else cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_COLOR)
    except Image.DecompressionBombError as error:
        raise FrameError("The picture has over 178 million pixels. Scale it down.") from error
    except (OSError, ValueError, cv2.error):
        picture = None
    if picture is None:
        raise FrameError(f"The {len(data)} bytes are not a complete JPEG, PNG or similar picture.")
    return picture

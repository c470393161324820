"""JPEG, PNG and the other compressed forms that OpenCV reads."""

import io
import warnings
from typing import Any

import cv2
import numpy as np
from PIL import Image

from ..errors import FrameError
from .frame import check_size


def decode(data: Any) -> np.ndarray:
    """The picture in these bytes as BGR, upright."""
    try:
        # The header alone, so that a huge declared size is refused before it is allocated.
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", Image.DecompressionBombWarning)
            check_size(*Image.open(io.BytesIO(data)).size)
        picture = cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_COLOR)
    except Image.DecompressionBombError as error:
        raise FrameError("The picture has over 178 million pixels. Scale it down.") from error
    except (OSError, ValueError, cv2.error):
        picture = None
    if picture is None:
        raise FrameError(f"The {len(data)} bytes are not a complete JPEG, PNG or similar picture.")
    return picture

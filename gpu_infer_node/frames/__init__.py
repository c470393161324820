"""Camera frames and what a network wants done to them, described without any device."""

from .fit import Placement, Preprocessing
from .frame import Frame, FrameFormat

__all__ = ["Frame", "FrameFormat", "Placement", "Preprocessing"]

"""OpenGL ES: compute shaders from 3.1, fragment shaders on 3.0."""

from .device import GlesDevice as DEVICE_CLASS

__all__ = ["DEVICE_CLASS"]

"""The GPU APIs. Each is imported only when asked for, so that either may be absent."""

from .arena import Arena
from .device import Call, Device, DeviceInfo, Storage, Survey, View
from .discovery import BACKENDS, open_device, survey
from .kernel import Kernel

__all__ = [
    "BACKENDS",
    "Arena",
    "Call",
    "Device",
    "DeviceInfo",
    "Kernel",
    "Storage",
    "Survey",
    "View",
    "open_device",
    "survey",
]

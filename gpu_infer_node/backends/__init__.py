"""The GPU APIs and ONNX Runtime. Each is imported only when it is used."""

from .arena import Arena
from .device import Binary, Device, DeviceInfo, Dispatch, Status, Storage, Survey, View
from .discovery import BACKENDS, open_device, survey
from .kernel import Kernel

__all__ = [
    "BACKENDS",
    "Arena",
    "Binary",
    "Device",
    "DeviceInfo",
    "Dispatch",
    "Kernel",
    "Status",
    "Storage",
    "Survey",
    "View",
    "open_device",
    "survey",
]

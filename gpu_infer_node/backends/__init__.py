"""The GPU APIs. Each is imported only when asked for, so that either may be absent."""

from importlib import import_module

from ..errors import DeviceError
from .device import Call, Device, DeviceInfo, Storage, View
from .kernel import Kernel

__all__ = ["Call", "Device", "DeviceInfo", "Kernel", "Storage", "View", "devices", "open_device"]


def devices(backend: str) -> list[DeviceInfo]:
    """Hardware first. Raises DeviceError, with the remedy, if there are none."""
    return sorted(_device_class(backend).discover(), key=lambda info: info.software)


def open_device(info: DeviceInfo) -> Device:
    return _device_class(info.backend)(info)


def _device_class(backend: str) -> type[Device]:
    try:
        module = import_module(f"{__name__}.{backend}")
    except ImportError as error:
        package = {"gles": "moderngl", "opencl": "pyopencl"}[backend]
        raise DeviceError(f"{error}. Run: pip install {package}") from error
    device_class: type[Device] = module.DEVICE_CLASS
    return device_class

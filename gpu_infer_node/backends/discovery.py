"""Finding and opening devices."""

import os
from functools import cache
from importlib import import_module

from ..errors import FORKED, CrashError, DeviceError, GpuInferError
from ..isolation import isolated
from .device import Device, DeviceInfo, Survey

# Each with the way to get its Python package.
BACKENDS = {
    "opencl": "pip install pyopencl",
    "gles": "pip install moderngl (on Arm, first: sudo apt-get install g++ python3-dev)",
}
_SURVEY_SECONDS = 30
_loaded_by: dict[str, int] = {}  # the process that started each backend's driver


def survey(backend: str) -> Survey:
    """From another process, so that this one loads only the driver that it goes on to use."""
    try:
        return _survey(backend)
    except DeviceError as error:
        return Survey([], [str(error)], crashed=isinstance(error, CrashError))


@cache  # keeps no failure, so that one may be mended without a restart
def _survey(backend: str) -> Survey:
    found = isolated(_discover, backend, seconds=_SURVEY_SECONDS)
    return Survey(sorted(found.devices, key=lambda info: info.software), found.problems)


def open_device(info: DeviceInfo) -> Device:
    if _loaded_by.setdefault(info.backend, os.getpid()) != os.getpid():
        raise GpuInferError(FORKED)
    return _device_class(info.backend)(info)


def _discover(backend: str) -> Survey:
    return _device_class(backend).discover()


def _device_class(backend: str) -> type[Device]:
    try:
        module = import_module(f"{__package__}.{backend}")
    except ImportError as error:
        raise DeviceError(f"{error}. Run: {BACKENDS[backend]}") from error
    device_class: type[Device] = module.DEVICE_CLASS
    return device_class

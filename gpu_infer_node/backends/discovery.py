"""Finding and opening devices."""

from functools import cache
from importlib import import_module

from ..errors import CrashError, DeviceError
from ..isolation import isolated
from .device import Device, DeviceInfo, Survey

BACKENDS = {"opencl": "pyopencl", "gles": "moderngl"}  # each with its Python package
_SURVEY_SECONDS = 30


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
    return _device_class(info.backend)(info)


def _discover(backend: str) -> Survey:
    return _device_class(backend).discover()


def _device_class(backend: str) -> type[Device]:
    try:
        module = import_module(f"{__package__}.{backend}")
    except ImportError as error:
        raise DeviceError(f"{error}. Run: pip install {BACKENDS[backend]}") from error
    device_class: type[Device] = module.DEVICE_CLASS
    return device_class

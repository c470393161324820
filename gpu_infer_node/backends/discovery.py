"""Finding and opening devices."""

import os
import re
import sys
from importlib import import_module
from pathlib import Path

from .. import cache
from ..errors import FORKED, CrashError, DeviceError, GpuInferError
from ..isolation import isolated
from .device import Device, DeviceInfo, Survey

# Each with the way to get its Python package.
BACKENDS = {
    "opencl": "pip install pyopencl",
    "gles": "pip install moderngl (on Arm, first: sudo apt-get install g++ python3-dev)",
}
_SURVEY_SECONDS = 30
_GPU_NODES = ("dev/dri/renderD*", "dev/mali0", "dev/kgsl-3d0", "dev/nvhost-gpu")
# Installing or removing a driver changes one of these.
_DRIVER_LISTS = ("etc/ld.so.cache", "etc/OpenCL/vendors/*", "usr/share/glvnd/egl_vendor.d/*")
# These differ between shells and between runs of a service, and no driver reads them.
_SESSION_VARIABLES = re.compile(
    r"_$|(OLD)?PWD$|SHLVL$|INVOCATION_ID$|JOURNAL_STREAM$|SYSTEMD_|SSH_|TMUX|GNOME_|XDG_SESSION_ID$"
)
_surveys: dict[str, Survey] = {}
_loaded_by: dict[str, int] = {}  # the process that started each backend's driver


def gpu_nodes(root: Path = Path("/")) -> list[Path]:
    return [node for pattern in _GPU_NODES for node in sorted(root.glob(pattern))]


def survey(backend: str, fresh: bool = False) -> Survey:
    """A backend's devices, hardware first.

    They are listed in a child process, so that this one loads only the driver that it goes on to
    use. Unless `fresh`, an earlier list is used if nothing that drivers depend on has changed.
    """
    if not fresh and backend in _surveys:
        return _surveys[backend]
    name = f"devices-{cache.key(backend, _circumstances())}"
    found: Survey | None = None if fresh else cache.recall(name)
    if not found:
        _surveys.pop(backend, None)
        cache.remove(name)
        try:
            found = isolated(_discover, backend, seconds=_SURVEY_SECONDS)
        except DeviceError as error:  # never kept, so that it can be mended without a restart
            return Survey([], [str(error)], crashed=isinstance(error, CrashError))
        # A GPU that did not answer may only have been resetting.
        if not gpu_nodes() or not all(info.software for info in found.devices):
            cache.store(name, found)
    _surveys[backend] = found
    return found


def _circumstances() -> list[object]:
    # Some launchers put the parts of a search path in another order each time.
    variables = [
        (name, sorted(value.split(":")))
        for name, value in os.environ.items()
        if not _SESSION_VARIABLES.match(name)
    ]
    lists = [file for pattern in _DRIVER_LISTS for file in Path("/").glob(pattern) if file.exists()]
    return [
        sys.executable,
        os.uname().release,
        sorted(variables),
        sorted((file, file.stat().st_mtime_ns) for file in lists),
        [(node, os.access(node, os.R_OK | os.W_OK)) for node in gpu_nodes()],
    ]


def open_device(info: DeviceInfo) -> Device:
    if _loaded_by.setdefault(info.backend, os.getpid()) != os.getpid():
        raise GpuInferError(FORKED)
    return _device_class(info.backend)(info)


def _discover(backend: str) -> Survey:
    found = _device_class(backend).discover()
    return Survey(sorted(found.devices, key=lambda info: info.software), found.problems)


def _device_class(backend: str) -> type[Device]:
    try:
        module = import_module(f"{__package__}.{backend}")
    except ImportError as error:
        raise DeviceError(f"{error}. Run: {BACKENDS[backend]}") from error
    device_class: type[Device] = module.DEVICE_CLASS
    return device_class

"""Which backends and devices a model may run on."""

from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import Any

from ..backends import BACKENDS, DeviceInfo, survey
from ..errors import CrashError, DeviceError, GpuInferError
from ..settings import Settings, resolve


def configure(chosen: Mapping[str, Any], node: str = "") -> Settings:
    """The settings in force, with `board: auto` settled by this machine's GPUs if need be."""
    return resolve(chosen, node, _gpu_names)


def _gpu_names(settings: Settings) -> list[str]:
    if settings.backend == "cpu":
        return []
    with ThreadPoolExecutor() as pool:
        found = [info for each in pool.map(survey, BACKENDS) for info in each.devices]
    return [info.name for info in _named(found, settings) if not info.software]


def _named(found: list[DeviceInfo], settings: Settings) -> list[DeviceInfo]:
    return [info for info in found if settings.device.lower() in info.name.lower()]


def gpu_backends(settings: Settings, with_fallbacks: bool = True) -> list[str]:
    """In the order to try them. Without fallbacks, a backend that is named is the only one."""
    if settings.backend == "auto":
        return list(dict.fromkeys(settings.backend_order))
    if settings.backend == "cpu":
        return []
    return list(dict.fromkeys([settings.backend, *(settings.backend_order * with_fallbacks)]))


def find_devices(settings: Settings, purpose: str, any_driver: bool = False) -> list[DeviceInfo]:
    """For a command: each backend's device. With `any_driver`, software ones do if no GPU does."""
    found, reasons = [], []
    for backend in gpu_backends(settings, with_fallbacks=False):
        try:
            own = replace(settings, backend=backend) if any_driver else settings
            found.append(pick_device(backend, own, fresh=True))
        except DeviceError as error:
            reasons.append(f"{backend}: {error}")
    if not found:
        reasons = reasons or ["The cpu backend has no kernels: name opencl or gles."]
        raise GpuInferError(" ".join([f"There is no GPU to {purpose}.", *reasons]))
    return [info for info in found if not info.software] or found


def pick_device(backend: str, settings: Settings, fresh: bool = False) -> DeviceInfo:
    """With the settings' caps as its limits."""
    found = survey(backend, fresh)
    problems = " ".join(found.problems)
    if not found.devices:
        raise (CrashError if found.crashed else DeviceError)(problems)
    if not (matching := _named(found.devices, settings)):
        names = "; ".join(info.name for info in found.devices)
        raise DeviceError(f"No device's name contains '{settings.device}'. There are: {names}.")
    info = matching[0]
    if info.software and settings.backend != backend:
        raise DeviceError(f"{problems} There is only {info}, used if backend is {backend}.".strip())
    return capped(info, settings)


def capped(info: DeviceInfo, settings: Settings) -> DeviceInfo:
    return replace(
        info,
        max_group=min(info.max_group, settings.max_work_group_size or info.max_group),
        max_texture=min(info.max_texture, settings.max_texture_size or info.max_texture),
    )

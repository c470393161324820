"""A headless OpenGL ES context, asking no more of the driver than EGL 1.4."""

import ctypes
import os
from ctypes import POINTER, byref, c_char_p, c_int, c_uint, c_void_p
from dataclasses import dataclass
from functools import cache
from glob import glob
from typing import Any

from ...errors import DeviceError

_NONE, _EXTENSIONS, _OPENGL_ES_API = 0x3038, 0x3055, 0x30A0
_SURFACE_TYPE, _PBUFFER_BIT, _WIDTH, _HEIGHT = 0x3033, 0x1, 0x3057, 0x3056
_RENDERABLE_TYPE, _ES2_BIT, _CLIENT_VERSION = 0x3040, 0x4, 0x3098
_RESET_NOTIFICATION, _LOSE_CONTEXT_ON_RESET = 0x3138, 0x31BF
_PLATFORM_DEVICE, _PLATFORM_SURFACELESS, _PLATFORM_GBM = 0x313F, 0x31DD, 0x31D7
_RENDER_NODES = "/dev/dri/renderD*"
_MAX_DEVICES = 16

_SIGNATURES: dict[str, list[Any]] = {
    "eglBindAPI": [c_uint, c_uint],
    "eglChooseConfig": [c_uint, c_void_p, POINTER(c_int), c_void_p, c_int, c_void_p],
    "eglCreateContext": [c_void_p, c_void_p, c_void_p, c_void_p, POINTER(c_int)],
    "eglCreatePbufferSurface": [c_void_p, c_void_p, c_void_p, POINTER(c_int)],
    "eglDestroyContext": [c_uint, c_void_p, c_void_p],
    "eglDestroySurface": [c_uint, c_void_p, c_void_p],
    "eglGetDisplay": [c_void_p, c_void_p],
    "eglGetProcAddress": [c_void_p, c_char_p],
    "eglInitialize": [c_uint, c_void_p, c_void_p, c_void_p],
    "eglMakeCurrent": [c_uint, c_void_p, c_void_p, c_void_p, c_void_p],
    "eglQueryString": [c_char_p, c_void_p, c_int],
}


@cache
def _library(*names: str) -> ctypes.CDLL:
    """Vendors' bundles often have only the unversioned name."""
    for name in names:
        try:
            return ctypes.CDLL(name)
        except OSError as error:
            reason = error
    raise DeviceError(f"{reason}. Install the GPU's GLES driver, or: apt install libegl1 libgles2")


@cache
def _egl() -> ctypes.CDLL:
    library = _library("libEGL.so.1", "libEGL.so")
    for name, (result, *arguments) in _SIGNATURES.items():
        function = getattr(library, name)
        function.restype, function.argtypes = result, arguments
    return library


def _attributes(*values: int) -> Any:
    return (c_int * (len(values) + 1))(*values, _NONE)


def _extensions(display: int | None) -> list[str]:
    return (_egl().eglQueryString(display, _EXTENSIONS) or b"").decode(errors="replace").split()


def _extension_function(name: str, *signature: Any) -> Any:
    address = _egl().eglGetProcAddress(name.encode())
    return address and ctypes.CFUNCTYPE(*signature)(address)


@dataclass
class Platform:
    """One way to a display. Displays are shared by the whole process, and never terminated."""

    kind: int | None  # None for the default display
    native: int | None = None
    render_node: str = ""
    _display: int | None = None

    @property
    def is_fallback(self) -> bool:
        """Needed only if the others lead to no GPU. The default display may open an X server."""
        return self.kind in (_PLATFORM_GBM, None)

    def display(self) -> int | None:
        if not self._display and (display := self._find()):
            self._display = display if _egl().eglInitialize(display, None, None) else None
        return self._display

    def _find(self) -> int | None:
        if self.kind is None:
            return _egl().eglGetDisplay(None)
        if self.render_node:
            self.native = self.native or _gbm_device(self.render_node)
            if not self.native:
                return None
        find = _extension_function("eglGetPlatformDisplayEXT", c_void_p, c_uint, c_void_p, c_void_p)
        return find and find(self.kind, self.native, None)


@cache
def platforms() -> list[Platform]:
    """In the order to try them. Arm's own driver has only the last two: GBM and the default."""
    extensions, found = _extensions(None), []
    if "EGL_EXT_platform_device" in extensions and (
        query := _extension_function("eglQueryDevicesEXT", c_uint, c_int, c_void_p, c_void_p)
    ):
        devices, count = (c_void_p * _MAX_DEVICES)(), c_int()
        query(_MAX_DEVICES, devices, byref(count))
        found += [Platform(_PLATFORM_DEVICE, device) for device in devices[: count.value]]
    if "EGL_MESA_platform_surfaceless" in extensions:
        found.append(Platform(_PLATFORM_SURFACELESS))
    if {"EGL_KHR_platform_gbm", "EGL_MESA_platform_gbm"} & set(extensions):
        found += [Platform(_PLATFORM_GBM, render_node=node) for node in sorted(glob(_RENDER_NODES))]
    return [*found, Platform(None)]


def _gbm_device(render_node: str) -> int | None:
    """The node stays open for as long as its display, which is for good."""
    try:
        create = _library("libgbm.so.1", "libgbm.so").gbm_create_device
        descriptor = os.open(render_node, os.O_RDWR)
    except (DeviceError, OSError):  # `doctor` reports a node that the user may not open
        return None
    create.restype = c_void_p
    if not (device := create(descriptor)):
        os.close(descriptor)
    return device


class Context:
    """Current on the thread that made it. It is also the function loader that moderngl asks for."""

    def __init__(self, display: int) -> None:
        egl = _egl()
        self._gles = _library("libGLESv2.so.2", "libGLESv2.so")
        self._display = display
        egl.eglBindAPI(_OPENGL_ES_API)
        # Some drivers mishandle surfaceless contexts, and others have no pbuffers: try both.
        config = self._config(_PBUFFER_BIT) or self._config(0)
        size = _attributes(_WIDTH, 1, _HEIGHT, 1)
        self._surface = egl.eglCreatePbufferSurface(display, config, size)
        self._context = self._create_robust(config) or self._create(config)
        surface = self._surface
        if not self._context or not egl.eglMakeCurrent(display, surface, surface, self._context):
            code = egl.eglGetError()
            self.release()
            raise DeviceError(f"The driver gives no OpenGL ES 3 context (EGL error {code:#x}).")

    def _create(self, config: int | None, *more: int) -> int | None:
        attributes = _attributes(_CLIENT_VERSION, 3, *more)
        return _egl().eglCreateContext(self._display, config, None, attributes)

    def _create_robust(self, config: int | None) -> int | None:
        """A GPU reset then loses the context, where some drivers would abort the process.

        Robust buffer access is a separate wish. It is not needed for that, and adds bounds checks.
        """
        if "EGL_EXT_create_context_robustness" not in _extensions(self._display):
            return None
        return self._create(config, _RESET_NOTIFICATION, _LOSE_CONTEXT_ON_RESET)

    def _config(self, surface_type: int) -> int | None:
        config, count = c_void_p(), c_int()
        wanted = _attributes(_SURFACE_TYPE, surface_type, _RENDERABLE_TYPE, _ES2_BIT)
        _egl().eglChooseConfig(self._display, wanted, byref(config), 1, byref(count))
        return config.value if count.value else None

    def load_opengl_function(self, name: str) -> int:
        """Under EGL 1.4, core functions may be only in libGLESv2."""
        if exported := getattr(self._gles, name, None):
            return ctypes.cast(exported, c_void_p).value or 0
        return _egl().eglGetProcAddress(name.encode()) or 0

    def release(self) -> None:
        egl = _egl()
        egl.eglMakeCurrent(self._display, None, None, None)
        if self._context:
            egl.eglDestroyContext(self._display, self._context)
        if self._surface:
            egl.eglDestroySurface(self._display, self._surface)
        self._context = self._surface = None
        egl.eglReleaseThread()

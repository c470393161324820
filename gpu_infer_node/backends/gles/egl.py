"""A headless OpenGL ES context, asking no more of the driver than EGL 1.4."""

import ctypes
from ctypes import POINTER, byref, c_char_p, c_int, c_uint, c_void_p
from functools import cache
from typing import Any

from ...errors import DeviceError

_NONE, _EXTENSIONS, _OPENGL_ES_API = 0x3038, 0x3055, 0x30A0
_SURFACE_TYPE, _PBUFFER_BIT, _WIDTH, _HEIGHT = 0x3033, 0x1, 0x3057, 0x3056
_RENDERABLE_TYPE, _ES2_BIT, _CLIENT_VERSION = 0x3040, 0x4, 0x3098
_PLATFORM_DEVICE, _PLATFORM_SURFACELESS = 0x313F, 0x31DD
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


@cache
def displays() -> list[int]:
    """One for each device where the driver can list them, then those that need no window system.

    They are shared by the whole process, and so are never terminated.
    """
    egl = _egl()
    extensions = (egl.eglQueryString(None, _EXTENSIONS) or b"").split()
    platforms: list[tuple[int, int | None]] = []
    if b"EGL_EXT_platform_device" in extensions and (
        address := egl.eglGetProcAddress(b"eglQueryDevicesEXT")
    ):
        devices, count = (c_void_p * _MAX_DEVICES)(), c_int()
        query = ctypes.CFUNCTYPE(c_uint, c_int, c_void_p, c_void_p)(address)
        query(_MAX_DEVICES, devices, byref(count))
        platforms += [(_PLATFORM_DEVICE, device) for device in devices[: count.value]]
    if b"EGL_MESA_platform_surfaceless" in extensions:
        platforms.append((_PLATFORM_SURFACELESS, None))
    found = []
    if platforms and (address := egl.eglGetProcAddress(b"eglGetPlatformDisplayEXT")):
        get_display = ctypes.CFUNCTYPE(c_void_p, c_uint, c_void_p, c_void_p)(address)
        found = [get_display(platform, device, None) for platform, device in platforms]
    return _initialised(found) or _initialised([egl.eglGetDisplay(None)])


def _initialised(found: list[int | None]) -> list[int]:
    return [display for display in found if display and _egl().eglInitialize(display, None, None)]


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
        self._context = egl.eglCreateContext(display, config, None, _attributes(_CLIENT_VERSION, 3))
        surface = self._surface
        if not self._context or not egl.eglMakeCurrent(display, surface, surface, self._context):
            code = egl.eglGetError()
            self.release()
            raise DeviceError(f"The driver gives no OpenGL ES 3 context (EGL error {code:#x}).")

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

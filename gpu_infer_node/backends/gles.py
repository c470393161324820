"""OpenGL ES 3.1: every storage is a texture, and frames arrive through pixel buffers."""

import ctypes
import re
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import moderngl
import numpy as np

from ..errors import DeviceError
from . import egl
from . import gl_calls as GL
from .device import Call, Device, DeviceInfo, Storage, View, is_software
from .kernel import Kernel, render

_MAX_GROUPS = 65535
_COPY_GROUP = 32
# Internal format, then the format and type of the pixels sent.
_FORMATS = {
    "float32": (GL.RGBA32F, GL.RGBA, GL.FLOAT),
    "float16": (GL.RGBA16F, GL.RGBA, GL.HALF_FLOAT),
    "int32": (GL.RGBA32I, GL.RGBA_INTEGER, GL.INT),
    "uint8": (GL.RGBA32I, GL.RGBA_INTEGER, GL.INT),
}


def source(call: Call) -> str:
    return render(
        call.kernel, "glsl", reads=call.dtypes, out=call.out.storage.dtype, group=call.group
    )


@dataclass
class _Texture:
    texture: Any
    shift: int  # a row is 2^shift vectors
    rows: int
    pixel_buffer: Any = None


@dataclass(frozen=True)
class _Launch:
    program: int
    args_at: int
    args: Any
    textures: list[tuple[int, int]]  # unit and name
    image: tuple[int, ...] | None
    groups: tuple[int, int, int]


def _describe(place: int, display: int) -> DeviceInfo:
    context = egl.Context(display)
    try:
        gl = GL.Gl(context.load_opengl_function)
        name, driver = ((gl.GetString(key) or b"").decode() for key in (GL.RENDERER, GL.VERSION))
        version = re.match(r"OpenGL ES (\d)\.(\d)", driver)
        if not version or version.groups() < ("3", "1"):
            raise DeviceError(f"{name} has {driver}, and compute shaders need OpenGL ES 3.1.")
        max_group = min(
            gl.integer(GL.MAX_COMPUTE_WORK_GROUP_INVOCATIONS),
            gl.integer(GL.MAX_COMPUTE_WORK_GROUP_SIZE, 0),
        )
        return DeviceInfo("gles", place, name, driver, is_software(name), max_group)
    finally:
        context.release()


class GlesDevice(Device):
    @staticmethod
    def discover() -> list[DeviceInfo]:
        found: dict[str, DeviceInfo] = {}  # several displays can lead to one device
        problem = DeviceError(
            "EGL finds no device. Install the GPU's driver (Mesa's is libegl-mesa0 and "
            "libgl1-mesa-dri), and join the group that owns /dev/dri/renderD128."
        )
        for place, display in enumerate(egl.displays()):
            try:
                info = _describe(place, display)
                found.setdefault(info.name, info)
            except DeviceError as error:
                problem = error
        if not found:
            raise problem
        return list(found.values())

    def __init__(self, info: DeviceInfo) -> None:
        super().__init__(info)
        loader = egl.Context(egl.displays()[info.place])
        self._gl = GL.Gl(loader.load_opengl_function)
        self._context: Any = moderngl.create_context(require=310, standalone=True, context=loader)
        self._gl.take_errors()  # moderngl asks desktop-only questions as it starts
        self._max_side = self._gl.integer(GL.MAX_TEXTURE_SIZE)
        self._programs: dict[str, int] = {}
        self._readers: dict[View, _Launch] = {}
        self._readback = self._context.buffer(reserve=16, dynamic=True)
        self._fence: int | None = None

    def allocate(self, size: int, dtype: str) -> Storage:
        # Nearly square, which suits tiled memory.
        shift = min(((size - 1).bit_length() + 1) // 2, self._max_side.bit_length() - 1)
        rows = -(-size >> shift)
        if rows > self._max_side:
            raise DeviceError(
                f"{size} vectors do not fit in a texture of {self._max_side} by {self._max_side}."
            )
        texture = self._context.texture((1, 1), 4)
        texture.filter = GL.NEAREST, GL.NEAREST
        texture.use(0)
        # Only immutable storage can be written by a shader, and moderngl makes none.
        self._gl.TexStorage2D(GL.TEXTURE_2D, 1, _FORMATS[dtype][0], 1 << shift, rows)
        self._gl.check(f"allocating a texture of {1 << shift} by {rows}")
        return Storage(size, dtype, _Texture(texture, shift, rows))

    def release(self, storage: Storage) -> None:
        self._readers = {v: r for v, r in self._readers.items() if v.storage is not storage}
        storage.handle.texture.release()
        if storage.handle.pixel_buffer:
            storage.handle.pixel_buffer.release()

    def write(self, storage: Storage, numbers: np.ndarray) -> None:
        pixels = np.zeros(4 * storage.handle.rows << storage.handle.shift, storage.dtype)
        pixels[: numbers.size] = numbers.reshape(-1)
        self._gl.MemoryBarrier(GL.ALL_BARRIER_BITS)
        self._fill(storage, pixels.ctypes.data)
        self._gl.check("writing a texture")

    def upload(self, storage: Storage, data: np.ndarray) -> Callable[[], float]:
        gl, handle, started = self._gl, storage.handle, time.perf_counter()
        if not handle.pixel_buffer:
            size = 16 * handle.rows << handle.shift
            handle.pixel_buffer = self._context.buffer(reserve=size, dynamic=True)
        access = GL.MAP_WRITE | GL.MAP_INVALIDATE_BUFFER
        buffer = handle.pixel_buffer.glo
        gl.copy_mapped(GL.PIXEL_UNPACK_BUFFER, buffer, data.ctypes.data, data.size, access)
        self._fill(storage, None)
        gl.BindBuffer(GL.PIXEL_UNPACK_BUFFER, 0)
        gl.check("uploading a frame")
        fence = gl.fence()
        sending = time.perf_counter() - started

        def arrived() -> float:
            waiting = time.perf_counter()
            gl.reached(fence, None)
            return sending + time.perf_counter() - waiting

        return arrived

    def _fill(self, storage: Storage, pixels: int | None) -> None:
        """From host memory, or with None from the bound pixel buffer."""
        handle = storage.handle
        self._gl.ActiveTexture(GL.TEXTURE0)
        self._gl.BindTexture(GL.TEXTURE_2D, handle.texture.glo)
        area = 0, 0, 1 << handle.shift, handle.rows
        self._gl.TexSubImage2D(GL.TEXTURE_2D, 0, *area, *_FORMATS[storage.dtype][1:], pixels)

    def prepare(self, calls: Sequence[Call]) -> list[Any]:
        return [self._prepare(call) for call in calls]

    def _prepare(self, call: Call) -> _Launch:
        text = source(call)
        if text not in self._programs:
            self._programs[text] = self._gl.build({GL.COMPUTE_SHADER: text})
        program, out, image = self._programs[text], call.out.storage, None
        if out.dtype in _FORMATS:
            image = 0, out.handle.texture.glo, 0, 0, 0, GL.WRITE_ONLY, _FORMATS[out.dtype][0]
        args = [0, call.kernel.threads]
        for view in (call.out, *call.reads.values()):
            args += [view.offset, view.storage.handle.shift]
        groups = -(-call.kernel.threads // call.group)
        rows = -(-groups // _MAX_GROUPS)
        names = [view.storage.handle.texture.glo for view in call.reads.values()]
        return _Launch(
            program,
            self._gl.GetUniformLocation(program, b"args"),
            (ctypes.c_int * len(args))(*args),
            list(enumerate(names, GL.TEXTURE0)),
            image,
            (-(-groups // rows), rows, 1),
        )

    def launch(self, launches: Sequence[Any]) -> None:
        gl = self._gl
        for launch in launches:
            gl.UseProgram(launch.program)
            gl.Uniform2iv(launch.args_at, len(launch.args) // 2, launch.args)
            for unit, name in launch.textures:
                gl.ActiveTexture(unit)
                gl.BindTexture(GL.TEXTURE_2D, name)
            if launch.image:
                gl.BindImageTexture(*launch.image)
            gl.DispatchCompute(*launch.groups)
            gl.MemoryBarrier(GL.TEXTURE_FETCH_BARRIER | GL.IMAGE_ACCESS_BARRIER)
        gl.check("launching kernels")
        if self._fence:
            gl.DeleteSync(self._fence)
        self._fence = gl.fence()

    def wait(self, seconds: float | None = None) -> bool:
        fence, self._fence = self._fence, None
        if fence and not self._gl.reached(fence, seconds):
            self._fence = fence
        return self._fence is None

    def read(self, view: View) -> np.ndarray:
        numbers = np.empty(4 * view.size, np.float32)
        if view not in self._readers:
            readback = Storage(view.size, "readback", _Texture(None, 0, 0)).whole
            copy = Kernel("copy", view.size, {}, {})
            group = min(_COPY_GROUP, self.info.max_group)
            self._readers[view] = self._prepare(Call(copy, {"src": view}, readback, group))
        if self._readback.size < numbers.nbytes:
            self._readback.orphan(numbers.nbytes)
        self._readback.bind_to_storage_buffer(0)
        self.launch([self._readers[view]])
        self._gl.MemoryBarrier(GL.ALL_BARRIER_BITS)
        self._gl.copy_mapped(
            GL.SHADER_STORAGE_BUFFER,
            self._readback.glo,
            numbers.ctypes.data,
            numbers.nbytes,
            GL.MAP_READ,
        )
        return numbers

    def close(self) -> None:
        with suppress(DeviceError):
            self._gl.Finish()
        self._context.release()  # the context takes its objects with it


DEVICE_CLASS = GlesDevice

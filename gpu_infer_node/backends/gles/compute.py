"""Kernels as compute shaders, which write a texture as an image, or a result's buffer."""

from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np

from ..device import DeviceInfo, Dispatch, Storage, View
from ..kernel import Kernel, render
from . import calls as GL
from .stage import FORMATS, Command, Result, Stage

STATUS_BINDING = 1
_RESULT_BINDING = 0
_MAX_GROUPS = 65535


class ComputeStage(Stage):
    def __init__(self, gl: GL.Gl, context: Any, info: DeviceInfo) -> None:
        super().__init__(gl, context, info)
        self._readback = context.buffer(reserve=16, dynamic=True)

    def _shaders(self, source: str) -> dict[int, str]:
        return {GL.COMPUTE_SHADER: source}

    def _target(self, out: View) -> tuple[int, ...]:
        if isinstance(out.storage.handle, Result):
            return GL.SHADER_STORAGE_BUFFER, _RESULT_BINDING, out.storage.handle.buffer.glo
        name = out.storage.handle.texture.glo
        return 0, name, 0, 0, 0, GL.WRITE_ONLY, FORMATS[out.storage.dtype][0]

    def _extent(self, dispatch: Dispatch[View], ids: range) -> tuple[int, ...]:
        groups = -(-len(ids) // dispatch.group)
        rows = -(-groups // _MAX_GROUPS)
        return -(-groups // rows), rows, 1

    def _execute(self, target: tuple[int, ...], extent: tuple[int, ...]) -> None:
        is_buffer = target[0] == GL.SHADER_STORAGE_BUFFER
        (self._gl.BindBufferBase if is_buffer else self._gl.BindImageTexture)(*target)
        self._gl.DispatchCompute(*extent)
        self._gl.MemoryBarrier(GL.KERNEL_BARRIER_BITS)

    def read(self, view: View, group: int, submit: Callable[[list[Command]], None]) -> np.ndarray:
        """Through a storage buffer, since GLES 3.1 need not be able to render to floats."""
        if isinstance(result := view.storage.handle, Result):
            return self._download(result.buffer, 4 * (view.offset + view.size))[4 * view.offset :]
        if self._readback.size < 16 * view.size:
            self._readback.orphan(16 * view.size)
        name, source = _copy_shader(self._info, view.storage.dtype, group)
        out = Storage(view.size, "float32", Result(self._readback)).whole
        copy = Dispatch("copy", name, view.size, [], {"src": view}, out, group)
        submit([self.prepare(copy, source)])
        return self._download(self._readback, 4 * view.size)

    def _download(self, buffer: Any, count: int) -> np.ndarray:
        numbers = np.empty(count, np.float32)
        self.settle()
        host, size = numbers.ctypes.data, numbers.nbytes
        self._gl.copy_mapped(GL.SHADER_STORAGE_BUFFER, buffer.glo, host, size, GL.MAP_READ)
        return numbers

    def settle(self) -> None:
        self._gl.MemoryBarrier(GL.ALL_BARRIER_BITS)


@cache
def _copy_shader(info: DeviceInfo, dtype: str, group: int) -> tuple[str, str]:
    return render(Kernel("copy", 0, {}, {}), info, {"src": dtype}, "result", group)

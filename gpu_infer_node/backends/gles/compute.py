"""Kernels as compute shaders, which write a texture as an image, or a result's buffer."""

from typing import Any

import numpy as np

from ..device import Call, Status, Storage, View
from ..kernel import Kernel
from . import calls as GL
from .stage import FORMATS, Launch, Result, Stage, source

_MAX_GROUPS = 65535
_RESULT_BINDING, _NOTES_BINDING = 0, 1
_KEPT_READERS = 16


class ComputeStage(Stage):
    def __init__(self, gl: GL.Gl, context: Any) -> None:
        super().__init__(gl, context)
        self._readers: dict[tuple[View, int], Launch] = {}
        self._readback = context.buffer(reserve=16, dynamic=True)
        self._notes = context.buffer(bytes(16), dynamic=True)
        self._notes.bind_to_storage_buffer(_NOTES_BINDING)
        self._launched = 0

    def _shaders(self, call: Call) -> tuple[tuple[int, str], ...]:
        return ((GL.COMPUTE_SHADER, source(call)),)

    def _target(self, out: View) -> tuple[int, ...]:
        if isinstance(out.storage.handle, Result):
            return GL.SHADER_STORAGE_BUFFER, _RESULT_BINDING, out.storage.handle.buffer.glo
        name = out.storage.handle.texture.glo
        return 0, name, 0, 0, 0, GL.WRITE_ONLY, FORMATS[out.storage.dtype][0]

    def _extent(self, call: Call, ids: range) -> tuple[int, ...]:
        groups = -(-len(ids) // call.group)
        rows = -(-groups // _MAX_GROUPS)
        return -(-groups // rows), rows, 1

    def _execute(self, target: tuple[int, ...], extent: tuple[int, ...]) -> None:
        is_buffer = target[0] == GL.SHADER_STORAGE_BUFFER
        (self._gl.BindBufferBase if is_buffer else self._gl.BindImageTexture)(*target)
        self._gl.DispatchCompute(*extent)
        self._launched += 1
        self._gl.MemoryBarrier(GL.KERNEL_BARRIER_BITS)

    def read(self, view: View, group: int) -> np.ndarray:
        """Through a storage buffer, since GLES 3.1 need not be able to render to floats."""
        if isinstance(result := view.storage.handle, Result):
            return self._download(result.buffer, 4 * (view.offset + view.size))[4 * view.offset :]
        if (view, group) not in self._readers:
            if len(self._readers) >= _KEPT_READERS:
                self._readers.clear()
            readback = Storage(view.size, "float32", Result(self._readback)).whole
            copy = Call(Kernel("copy", view.size, {}, {}), {"src": view}, readback, group)
            self._readers[view, group] = self.prepare(copy)
        if self._readback.size < 16 * view.size:
            self._readback.orphan(16 * view.size)
        self.run(self._readers[view, group])
        return self._download(self._readback, 4 * view.size)

    def status(self) -> Status:
        overflowed, counted = self._download(self._notes, 2)
        launched, self._launched = self._launched, 0
        self._notes.write(bytes(16))
        return Status(bool(overflowed), launched - int(np.nan_to_num(counted)))

    def _download(self, buffer: Any, count: int) -> np.ndarray:
        numbers = np.empty(count, np.float32)
        self.settle()
        host, size = numbers.ctypes.data, numbers.nbytes
        self._gl.copy_mapped(GL.SHADER_STORAGE_BUFFER, buffer.glo, host, size, GL.MAP_READ)
        return numbers

    def settle(self) -> None:
        self._gl.MemoryBarrier(GL.ALL_BARRIER_BITS)

"""What running a kernel needs, whichever shader stage does it."""

import ctypes
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..device import Call, Status, View
from ..kernel import render
from . import calls as GL

# Internal format, then the format and type of the pixels sent.
FORMATS = {
    "float32": (GL.RGBA32F, GL.RGBA, GL.FLOAT),
    "float16": (GL.RGBA16F, GL.RGBA, GL.HALF_FLOAT),
    "int32": (GL.RGBA32I, GL.RGBA_INTEGER, GL.INT),
    "uint8": (GL.RGBA32I, GL.RGBA_INTEGER, GL.INT),
}


@dataclass
class Texture:
    texture: Any
    shift: int  # a row is 2^shift vectors
    rows: int
    pixel_buffer: Any = None


@dataclass
class Result:
    """A storage buffer, which kernels write and the host maps."""

    buffer: Any
    shift: int = 0


@dataclass(frozen=True)
class Launch:
    program: int
    args_at: int
    textures: list[tuple[int, int]]  # unit and name
    target: tuple[int, ...]
    pieces: list[tuple[Any, tuple[int, ...]]]  # the `args` uniform, and the piece's extent
    flush: bool


def source(call: Call, fragment: bool = False) -> str:
    out = "result" if isinstance(call.out.storage.handle, Result) else call.out.storage.dtype
    return render(
        call.kernel, "glsl", reads=call.dtypes, out=out, group=call.group, fragment=fragment
    )


class Stage(ABC):
    def __init__(self, gl: GL.Gl, context: Any) -> None:
        self._gl, self._context = gl, context
        self._programs: dict[tuple[tuple[int, str], ...], int] = {}

    def prepare(self, call: Call) -> Launch:
        gl, shaders = self._gl, self._shaders(call)
        if shaders not in self._programs:
            self._programs[shaders] = program = gl.build(dict(shaders))
            gl.UseProgram(program)
            for unit, name in enumerate(call.reads):
                gl.Uniform1i(gl.GetUniformLocation(program, f"t_{name}".encode()), unit)
        program, places = self._programs[shaders], []
        for view in (call.out, *call.reads.values()):
            places += [view.offset, view.storage.handle.shift]
        places += call.kernel.sizes.values()
        args = ctypes.c_int * (2 + len(places) + len(places) % 2)
        names = [view.storage.handle.texture.glo for view in call.reads.values()]
        return Launch(
            program,
            gl.GetUniformLocation(program, b"args"),
            list(enumerate(names, GL.TEXTURE0)),
            self._target(call.out),
            [(args(ids.start, ids.stop, *places), self._extent(call, ids)) for ids in call.ranges],
            call.flush,
        )

    def run(self, launch: Launch) -> None:
        gl = self._gl
        gl.UseProgram(launch.program)
        for unit, name in launch.textures:
            gl.ActiveTexture(unit)
            gl.BindTexture(GL.TEXTURE_2D, name)
        for args, extent in launch.pieces:
            gl.Uniform2iv(launch.args_at, len(args) // 2, args)
            self._execute(launch.target, extent)
            if launch.flush:
                gl.Flush()

    @abstractmethod
    def _shaders(self, call: Call) -> tuple[tuple[int, str], ...]:
        """Each shader's stage and source."""

    @abstractmethod
    def _target(self, out: View) -> tuple[int, ...]: ...

    @abstractmethod
    def _extent(self, call: Call, ids: range) -> tuple[int, ...]: ...

    @abstractmethod
    def _execute(self, target: tuple[int, ...], extent: tuple[int, ...]) -> None: ...

    @abstractmethod
    def read(self, view: View, group: int) -> np.ndarray: ...

    @abstractmethod
    def status(self) -> Status: ...

    @abstractmethod
    def settle(self) -> None:
        """Make what kernels wrote safe for the host's calls to touch."""

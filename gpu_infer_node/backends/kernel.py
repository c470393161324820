"""A kernel as an operator describes it, and its source for one shading language."""

import hashlib
import math
import pickle
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cache, lru_cache
from typing import Any

import numpy as np

from ..paths import data_folder
from .device import DeviceInfo


@dataclass(frozen=True, eq=False)
class Kernel:
    """`shaders/<template>.kernel`, run once for each `id` below `threads`."""

    template: str
    threads: int
    # By the name the template loads it under: a tensor's name, packed constant data, or a kernel
    # to run first, into scratch memory.
    reads: Mapping[str, "str | np.ndarray | Kernel"]
    # Numbers and the project's own words only. No text from a model file belongs here.
    constants: Mapping[str, Any]
    # How many vec4 make the template's `wide` type.
    width: int = 1
    # A thread's effort, in the multiply-adds that a blocked convolution would do meanwhile.
    cost: int = 32
    # Integers given at dispatch, under these names. Layers that differ only here share a program.
    sizes: Mapping[str, int] = field(default_factory=dict)
    group: int = 0  # the largest work group that suits it; 0 for any
    scratch: int = 0  # the vectors it writes, if it is one that another runs first


def render(
    kernel: Kernel, info: DeviceInfo, reads: Mapping[str, str], out: str, group: int
) -> tuple[str, str]:
    """The shader's name and source. `reads` and `out` are dtypes; `out` may also be "result"."""
    if info.backend == "opencl" or not info.compute:  # these write a result like any other tensor
        out = out.replace("result", "float32")
    source = _template("prelude/opencl" if info.backend == "opencl" else "prelude/glsl").render(
        template=kernel.template,
        sizes=kernel.sizes,
        body=_body(kernel.template, kernel.width, pickle.dumps(kernel.constants)),
        width=kernel.width,
        reads=reads,
        out=out,
        group=group,
        fragment=not info.compute,
    )
    return f"{kernel.template}_{hashlib.sha256(source.encode()).hexdigest()[:12]}", source


@lru_cache(maxsize=256)
def _body(template: str, width: int, constants: bytes) -> str:
    """Many layers share a body, and a long one takes milliseconds. The pickle is only a key."""
    return _template(template).render(pickle.loads(constants), width=width)


def _literal(number: float) -> str:
    largest = np.finfo(np.float32).max
    return f"({np.clip(np.nan_to_num(number), -largest, largest):.9e}f)"


@cache
def _template(name: str) -> Any:
    return _environment().get_template(f"{name}.kernel")


@cache
def _environment() -> Any:
    import jinja2  # a compiled model has its sources already

    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(data_folder() / "shaders"),
        extensions=["jinja2.ext.do"],
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        keep_trailing_newline=True,
        auto_reload=False,
    )
    environment.filters.update(literal=_literal, ceil=math.ceil)
    return environment

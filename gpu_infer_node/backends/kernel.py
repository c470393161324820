"""A kernel as an operator describes it, and its source for one shading language."""

import math
import pickle
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cache, lru_cache
from typing import Any

import jinja2
import numpy as np

from ..paths import data_folder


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
    # Integers given at launch, under these names. Layers that differ only here share a program.
    sizes: Mapping[str, int] = field(default_factory=dict)
    group: int = 0  # the largest work group that suits it; 0 for any
    scratch: int = 0  # the vectors it writes, if it is one that another runs first


def render(kernel: Kernel, prelude: str, **context: Any) -> str:
    body = _body(kernel.template, kernel.width, pickle.dumps(kernel.constants))
    return _template(f"prelude/{prelude}").render(
        context, template=kernel.template, sizes=kernel.sizes, body=body, width=kernel.width
    )


@lru_cache(maxsize=256)
def _body(template: str, width: int, constants: bytes) -> str:
    """Many layers share one, and a long one takes milliseconds. Pickled only to be a key."""
    return _template(template).render(pickle.loads(constants), width=width)


def _literal(number: float) -> str:
    largest = np.finfo(np.float32).max
    return f"({np.clip(np.nan_to_num(number), -largest, largest):.9e}f)"


@cache
def _template(name: str) -> jinja2.Template:
    return _environment().get_template(f"{name}.kernel")


@cache
def _environment() -> jinja2.Environment:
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

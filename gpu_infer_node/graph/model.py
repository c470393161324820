"""An ONNX model and what it says of itself."""

import ast
import hashlib
import math
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnx.inliner

from ..errors import GpuInferError
from .graph import Shape
from .halves import widen_halves
from .onnx_file import read_onnx
from .runtime import Session

STANDARD_DOMAINS = ("", "ai.onnx")
MAX_INPUT_NUMBERS = 2**26  # a colour image of 4096 by 4096 has 50 million
_MAX_METADATA_CHARACTERS = 10**6


@dataclass(frozen=True)
class Input:
    shape: Shape
    dtype: np.dtype


class Model:
    """An open batch size becomes 1. An open height and width become `input_size`, else the size
    in the metadata, else `usual_size`."""

    @classmethod
    def read(
        cls, path: Path, input_size: tuple[int, ...] = (), usual_size: bool = False
    ) -> "Model":
        proto = read_onnx(path)
        if proto.functions:
            proto = onnx.inliner.inline_local_functions(proto)
        ends = (*proto.graph.input, *proto.graph.output)
        halves = {
            end.name for end in ends if end.type.tensor_type.elem_type == onnx.TensorProto.FLOAT16
        }
        try:
            widen_halves(proto.graph)
        except ValueError as error:
            raise GpuInferError(
                f"{path} has damaged weights: download or export it again."
            ) from error
        model = cls(path.name, proto, input_size, usual_size)
        model.halves = halves
        return model

    def __init__(
        self,
        name: str,
        proto: onnx.ModelProto,
        input_size: tuple[int, ...] = (),
        usual_size: bool = False,
    ) -> None:
        self.name, self.proto = name, proto
        self.halves: set[str] = set()  # the inputs and outputs that the file has as float16
        versions = (
            entry.version for entry in proto.opset_import if entry.domain in STANDARD_DOMAINS
        )
        self.opset = max(versions, default=1)
        # As declared: 0 stands for a size that the file leaves open.
        self.outputs = {value.name: _declared_shape(value) for value in proto.graph.output}
        weights = {tensor.name for tensor in proto.graph.initializer}
        self.inputs = {
            value.name: self._input(value, input_size, usual_size)
            for value in proto.graph.input
            if value.name not in weights
        }

    @cached_property
    def digest(self) -> str:
        content = self.proto.SerializeToString() + repr(self.inputs).encode()
        return hashlib.sha256(content).hexdigest()

    def metadata(self, key: str) -> Any:
        """Ultralytics writes Python literals. They are parsed as data, and never run."""
        text = next((entry.value for entry in self.proto.metadata_props if entry.key == key), None)
        if text is None or len(text) > _MAX_METADATA_CHARACTERS:
            return None
        try:
            return ast.literal_eval(text)
        except (ValueError, TypeError, SyntaxError, MemoryError, RecursionError):
            return text

    def blank_inputs(self) -> dict[str, np.ndarray]:
        return {
            name: np.ones(declared.shape, declared.dtype) for name, declared in self.inputs.items()
        }

    def session(self, tensors: Iterable[str] = (), nodes: Iterable[onnx.NodeProto] = ()) -> Session:
        """The graph as written, which also gives these tensors and runs these further nodes."""
        graph = self.proto.graph
        node_count, output_count = len(graph.node), len(graph.output)
        graph.node.extend(nodes)
        extra = [name for name in tensors if name not in self.outputs]
        graph.output.extend(map(onnx.helper.make_empty_tensor_value_info, extra))
        try:
            return Session(self.proto, self.name)
        finally:  # borrowed rather than copied, as the weights may be large
            del graph.node[node_count:], graph.output[output_count:]

    def _input(
        self, value: onnx.ValueInfoProto, input_size: tuple[int, ...], usual_size: bool
    ) -> Input:
        if value.type.tensor_type.elem_type not in onnx.helper.get_all_tensor_dtypes():
            raise GpuInferError(
                f"The input '{value.name}' of {self.name} is not a tensor: export it with one."
            )
        shape = list(_declared_shape(value))
        if shape:
            shape[0] = shape[0] or 1
        if len(shape) == 4:
            channels = 3 if is_channels_last(shape) else 1
            sides = slice(1, 3) if channels == 3 else slice(2, 4)
            size = input_size or self._own_size(usual_size)
            wanted = [size[0], size[-1]] if size else [0, 0]
            shape[sides] = [fixed or side for fixed, side in zip(shape[sides], wanted, strict=True)]
            shape[channels] = shape[channels] or 3 * usual_size
            if input_size and shape[sides] != wanted:
                raise GpuInferError(
                    f"{self.name} takes {shape} and cannot take input_size {list(input_size)}: "
                    "leave input_size unset, or export the model at that size."
                )
        if 0 in shape and not (usual_size and len(shape) != 4):
            raise GpuInferError(
                f"{self.name} leaves the size of its input '{value.name}' open: "
                "set input_size, or export it with a fixed size."
            )
        if math.prod(shape) > MAX_INPUT_NUMBERS:
            raise GpuInferError(
                f"{self.name} takes {shape}, over the limit of {MAX_INPUT_NUMBERS} numbers: "
                "export it at a smaller size."
            )
        return Input(
            tuple(shape), onnx.helper.tensor_dtype_to_np_dtype(value.type.tensor_type.elem_type)
        )

    def _own_size(self, usual_size: bool) -> tuple[int, ...]:
        size = self.metadata("imgsz")
        size = tuple(size) if isinstance(size, (list, tuple)) else (size,)
        if size and all(type(side) is int and side > 0 for side in size):
            return size
        is_classifier = len(next(iter(self.outputs.values()), ())) == 2
        return ((224 if is_classifier else 640),) * usual_size


def is_channels_last(shape: Iterable[int]) -> bool:
    _, second, _, last = shape
    return last in (1, 3) and second not in (1, 3)


def _declared_shape(value: onnx.ValueInfoProto) -> Shape:
    return tuple(max(size.dim_value, 0) for size in value.type.tensor_type.shape.dim)

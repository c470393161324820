"""An ONNX file and what it says of its inputs and outputs."""

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import onnx
from google.protobuf.message import DecodeError

from ..errors import GpuInferError
from .graph import Shape
from .runtime import Session

MAX_FILE_BYTES = 2**31 - 1  # protobuf's own limit


@dataclass(frozen=True)
class Input:
    shape: Shape
    dtype: np.dtype


class Model:
    """An open batch size becomes 1, and an open height and width become `input_size`."""

    @classmethod
    def read(cls, path: Path, input_size: tuple[int, ...] = ()) -> "Model":
        return cls(path.name, _read(path), input_size)

    def __init__(self, name: str, proto: onnx.ModelProto, input_size: tuple[int, ...] = ()) -> None:
        self.name, self.proto = name, proto
        graph = self.proto.graph
        weights = {tensor.name for tensor in graph.initializer}
        self.inputs = {
            value.name: self._input(value, input_size)
            for value in graph.input
            if value.name not in weights
        }
        # As declared: 0 stands for a size that the file leaves open.
        self.outputs = {value.name: _declared_shape(value) for value in graph.output}

    @cached_property
    def digest(self) -> str:
        return hashlib.sha256(
            self.proto.SerializeToString() + repr(self.inputs).encode()
        ).hexdigest()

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

    def _input(self, value: onnx.ValueInfoProto, input_size: tuple[int, ...]) -> Input:
        if not value.type.HasField("tensor_type"):
            raise GpuInferError(f"The input '{value.name}' of {self.name} is not a tensor.")
        shape = list(_declared_shape(value))
        if shape:
            shape[0] = shape[0] or 1
        if len(shape) == 4 and input_size:
            wanted = [input_size[0], input_size[-1]]
            if any(fixed not in (0, size) for fixed, size in zip(shape[2:], wanted, strict=True)):
                raise GpuInferError(
                    f"{self.name} takes {shape} and cannot take input_size {list(input_size)}. "
                    "Leave input_size unset, or export the model at that size."
                )
            shape[2:] = wanted
        if 0 in shape:
            raise GpuInferError(
                f"{self.name} leaves the size of its input '{value.name}' open. "
                "Set input_size, or export it with a fixed size."
            )
        dtype = onnx.helper.tensor_dtype_to_np_dtype(value.type.tensor_type.elem_type)
        return Input(tuple(shape), dtype)


def _declared_shape(value: onnx.ValueInfoProto) -> Shape:
    return tuple(max(size.dim_value, 0) for size in value.type.tensor_type.shape.dim)


def _read(path: Path) -> onnx.ModelProto:
    invalid = f"{path} is not a complete ONNX model. Download or export it again."
    try:
        if path.stat().st_size > MAX_FILE_BYTES:
            raise GpuInferError(f"{path} is over the limit of 2 GiB. Use a smaller model.")
        proto = onnx.load(path, format="protobuf")
    except OSError as error:
        raise GpuInferError(f"Cannot read the model {path}: {error.strerror}.") from error
    except DecodeError as error:
        raise GpuInferError(invalid) from error
    except (onnx.checker.ValidationError, ValueError) as error:
        raise GpuInferError(f"The weights kept beside {path} are not usable: {error}") from error
    if not proto.graph.output or not proto.opset_import:
        raise GpuInferError(invalid)
    return proto

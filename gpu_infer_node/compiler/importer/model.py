"""An ONNX model and what it says of itself."""

import math
from collections.abc import Iterable

import numpy as np
import onnx

from ...backends.cpu import Session
from ...errors import GpuInferError
from ..graph import Shape
from ..source import Input, ModelSource, parse_metadata

STANDARD_DOMAINS = ("", "ai.onnx")
MAX_INPUT_NUMBERS = 2**26  # a colour image of 4096 by 4096 has 50 million


class Model:
    """An open batch size becomes 1. An open height and width become `input_size`, else the size
    in the metadata, else `usual_size`."""

    @classmethod
    def of(cls, source: ModelSource) -> "Model":
        """With only the outputs that the source's outline has kept."""
        proto = onnx.ModelProto.FromString(source.onnx.read())
        for value in [v for v in proto.graph.output if v.name not in source.outline.outputs]:
            proto.graph.output.remove(value)
        return cls(source.name, proto)

    def __init__(
        self,
        name: str,
        proto: onnx.ModelProto,
        input_size: tuple[int, ...] = (),
        usual_size: bool = False,
    ) -> None:
        self.name, self.proto = name, proto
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

    def fix_input_sizes(self) -> None:
        """Writes the sizes that were chosen for the open ones into the graph."""
        for value in (value for value in self.proto.graph.input if value.name in self.inputs):
            sizes = zip(
                value.type.tensor_type.shape.dim, self.inputs[value.name].shape, strict=True
            )
            for declared, size in sizes:
                declared.dim_value = size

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
            return Session(self.proto.SerializeToString(), self.name)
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
                f"{self.name} takes {shape!s:.80}, over the limit of {MAX_INPUT_NUMBERS} numbers: "
                "export it at a smaller size."
            )
        dtype = onnx.helper.tensor_dtype_to_np_dtype(value.type.tensor_type.elem_type)
        return Input(tuple(shape), np.dtype(dtype).name)

    def _own_size(self, usual_size: bool) -> tuple[int, ...]:
        size = parse_metadata({e.key: e.value for e in self.proto.metadata_props}.get("imgsz"))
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

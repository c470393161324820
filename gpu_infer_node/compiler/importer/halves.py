"""A float16 file becomes float32. How it is stored on the device is for `precision` to say."""

import numpy as np
import onnx

from .onnx_file import tensors_in

_HALF, _FLOAT = onnx.TensorProto.FLOAT16, onnx.TensorProto.FLOAT


def widen_halves(graph: onnx.GraphProto) -> None:
    for tensor in tensors_in(graph):
        if tensor.data_type == _HALF:
            widened = onnx.numpy_helper.to_array(tensor).astype(np.float32)
            tensor.CopyFrom(onnx.numpy_helper.from_array(widened, tensor.name))
    _widen_types(graph)


def _widen_types(graph: onnx.GraphProto) -> None:
    for value in (*graph.input, *graph.output, *graph.value_info):
        if value.type.tensor_type.elem_type == _HALF:
            value.type.tensor_type.elem_type = _FLOAT
    for attribute in (attribute for node in graph.node for attribute in node.attribute):
        if attribute.name in ("to", "dtype", "output_dtype") and attribute.i == _HALF:
            attribute.i = _FLOAT
        if attribute.HasField("g"):
            _widen_types(attribute.g)

"""An ONNX graph under construction."""

from collections.abc import Iterator, Mapping
from itertools import count, takewhile
from typing import Any

import numpy as np
import onnx
from onnx import helper


class Network:
    """Each method adds a layer and returns its output's name."""

    def __init__(self, weights: Mapping[str, np.ndarray]) -> None:
        self.weights = dict(weights)
        self._nodes: list[onnx.NodeProto] = []
        self._inputs: list[onnx.ValueInfoProto] = []
        self._outputs: list[onnx.ValueInfoProto] = []

    def image(self, side: int) -> str:
        self._inputs.append(
            helper.make_tensor_value_info("images", onnx.TensorProto.FLOAT, [1, 3, side, side])
        )
        return "images"

    def output(self, x: str, name: str, shape: list[int]) -> None:
        next(node for node in self._nodes if node.output[0] == x).output[0] = name
        self._outputs.append(helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, shape))

    def has(self, layer: str) -> bool:
        return f"{layer}.weight" in self.weights

    def numbered(self, prefix: str) -> Iterator[str]:
        """`prefix.0`, `prefix.1` and so on, for as long as there are weights under them."""
        names = (f"{prefix}.{number}" for number in count())
        return takewhile(
            lambda name: any(key.startswith(f"{name}.") for key in self.weights), names
        )

    def constant(self, value: np.ndarray) -> str:
        self.weights[name := f"constant{len(self.weights)}"] = value
        return name

    def op(self, op: str, *inputs: str, output: str = "", **attributes: Any) -> str:
        output = output or f"{op}{len(self._nodes)}"
        self._nodes.append(helper.make_node(op, inputs, [output], **attributes))
        return output

    def reshape(self, x: str, *shape: int) -> str:
        return self.op("Reshape", x, self.constant(np.array(shape, np.int64)))

    def conv(self, x: str, layer: str, stride: int = 1, depthwise: bool = False) -> str:
        outputs, _, size, _ = self.weights[f"{layer}.weight"].shape
        bias = [f"{layer}.bias"] if f"{layer}.bias" in self.weights else []
        shape = dict(kernel_shape=[size] * 2, strides=[stride] * 2, pads=[size // 2] * 4)
        group = outputs if depthwise else 1
        return self.op("Conv", x, f"{layer}.weight", *bias, output=layer, group=group, **shape)

    def linear(self, x: str, layer: str) -> str:
        product = self.op("MatMul", x, self.constant(self.weights[f"{layer}.weight"].T))
        return self.op("Add", product, f"{layer}.bias", output=layer)

    def norm(self, x: str, layer: str) -> str:
        parts = (f"{layer}.{part}" for part in ("weight", "bias", "running_mean", "running_var"))
        return self.op("BatchNormalization", x, *parts, output=layer, epsilon=1e-5)

    def layer_norm(self, x: str, layer: str) -> str:
        return self.op("LayerNormalization", x, f"{layer}.weight", f"{layer}.bias", output=layer)

    def to_onnx(self, name: str) -> onnx.ModelProto:
        used = sorted({name for node in self._nodes for name in node.input} & self.weights.keys())
        weights = [onnx.numpy_helper.from_array(self.weights[key], key) for key in used]
        graph = helper.make_graph(self._nodes, name, self._inputs, self._outputs, weights)
        opsets = [helper.make_opsetid("", 17)]
        return helper.make_model(
            graph, opset_imports=opsets, ir_version=8, producer_name="gpu_infer"
        )

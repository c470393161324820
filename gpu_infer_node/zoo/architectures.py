"""timm's classifiers as ONNX graphs, built from their weights' names and shapes."""

from collections.abc import Iterator, Mapping
from itertools import count, takewhile
from typing import Any

import numpy as np
import onnx
from onnx import helper

_INPUT, _OUTPUT, _SIZE = "images", "logits", 224


class Network:
    """Each method adds a layer and returns its output's name."""

    def __init__(self, weights: Mapping[str, np.ndarray]) -> None:
        self._weights = weights
        self._nodes: list[onnx.NodeProto] = []
        self._classes = 0

    def has(self, layer: str) -> bool:
        return f"{layer}.weight" in self._weights

    def numbered(self, prefix: str) -> Iterator[str]:
        """`prefix.0`, `prefix.1` and so on, for as long as there are weights under them."""
        names = (f"{prefix}.{number}" for number in count())
        return takewhile(
            lambda name: any(key.startswith(f"{name}.") for key in self._weights), names
        )

    def op(self, op: str, *inputs: str, output: str = "", **attributes: Any) -> str:
        output = output or f"{inputs[0]}/{op}"
        self._nodes.append(helper.make_node(op, inputs, [output], **attributes))
        return output

    def conv(self, x: str, layer: str, stride: int = 1, depthwise: bool = False) -> str:
        outputs, _, size, _ = self._weights[f"{layer}.weight"].shape
        bias = [f"{layer}.bias"] if f"{layer}.bias" in self._weights else []
        shape = dict(kernel_shape=[size] * 2, strides=[stride] * 2, pads=[size // 2] * 4)
        group = outputs if depthwise else 1
        return self.op("Conv", x, f"{layer}.weight", *bias, output=layer, group=group, **shape)

    def norm(self, x: str, layer: str) -> str:
        parts = (f"{layer}.{part}" for part in ("weight", "bias", "running_mean", "running_var"))
        return self.op("BatchNormalization", x, *parts, output=layer, epsilon=1e-5)

    def classify(self, x: str, layer: str) -> None:
        self._classes = len(self._weights[f"{layer}.bias"])
        flat = self.op("Flatten", x)
        self.op("Gemm", flat, f"{layer}.weight", f"{layer}.bias", output=_OUTPUT, transB=1)

    def to_onnx(self, name: str) -> onnx.ModelProto:
        used = sorted({name for node in self._nodes for name in node.input} & self._weights.keys())
        graph = helper.make_graph(
            self._nodes,
            name,
            [helper.make_tensor_value_info(_INPUT, onnx.TensorProto.FLOAT, [1, 3, _SIZE, _SIZE])],
            [helper.make_tensor_value_info(_OUTPUT, onnx.TensorProto.FLOAT, [1, self._classes])],
            [onnx.numpy_helper.from_array(self._weights[key], key) for key in used],
        )
        opsets = [helper.make_opsetid("", 14)]
        return helper.make_model(
            graph, opset_imports=opsets, ir_version=7, producer_name="gpu_infer"
        )


def resnet(net: Network) -> None:
    x = net.op("Relu", net.norm(net.conv(_INPUT, "conv1", stride=2), "bn1"))
    x = net.op("MaxPool", x, kernel_shape=[3, 3], strides=[2, 2], pads=[1] * 4)
    for stage in range(1, 5):
        for place, block in enumerate(net.numbered(f"layer{stage}")):
            x = _residual_block(net, x, block, stride=2 if stage > 1 and place == 0 else 1)
    net.classify(net.op("GlobalAveragePool", x), "fc")


def _residual_block(net: Network, x: str, block: str, stride: int) -> str:
    shortcut = x
    if net.has(f"{block}.downsample.0"):
        shortcut = net.norm(net.conv(x, f"{block}.downsample.0", stride), f"{block}.downsample.1")
    depth = 3 if net.has(f"{block}.conv3") else 2
    for number in range(1, depth + 1):
        x = net.conv(x, f"{block}.conv{number}", stride if number == depth - 1 else 1)
        x = net.norm(x, f"{block}.bn{number}")
        x = net.op("Relu", net.op("Add", x, shortcut) if number == depth else x)
    return x


def mobilenet_v3_small(net: Network) -> None:
    x = net.op("HardSwish", net.norm(net.conv(_INPUT, "conv_stem", stride=2), "bn1"))
    x = net.op("Relu", net.norm(net.conv(x, "blocks.0.0.conv_dw", 2, True), "blocks.0.0.bn1"))
    x = _squeeze_and_excite(net, x, "blocks.0.0.se")
    x = net.norm(net.conv(x, "blocks.0.0.conv_pw"), "blocks.0.0.bn2")
    stages = {1: ("Relu", 2), 2: ("HardSwish", 2), 3: ("HardSwish", 1), 4: ("HardSwish", 2)}
    for stage, (activation, stride) in stages.items():
        for place, block in enumerate(net.numbered(f"blocks.{stage}")):
            y = net.op(activation, net.norm(net.conv(x, f"{block}.conv_pw"), f"{block}.bn1"))
            y = net.conv(y, f"{block}.conv_dw", 1 if place else stride, depthwise=True)
            y = net.op(activation, net.norm(y, f"{block}.bn2"))
            if net.has(f"{block}.se.conv_reduce"):
                y = _squeeze_and_excite(net, y, f"{block}.se")
            y = net.norm(net.conv(y, f"{block}.conv_pwl"), f"{block}.bn3")
            x = net.op("Add", y, x) if place else y
    x = net.op("HardSwish", net.norm(net.conv(x, "blocks.5.0.conv"), "blocks.5.0.bn1"))
    x = net.op("HardSwish", net.conv(net.op("GlobalAveragePool", x), "conv_head"))
    net.classify(x, "classifier")


def _squeeze_and_excite(net: Network, x: str, layer: str) -> str:
    gate = net.op("Relu", net.conv(net.op("GlobalAveragePool", x), f"{layer}.conv_reduce"))
    gate = net.op("HardSigmoid", net.conv(gate, f"{layer}.conv_expand"), alpha=1 / 6, beta=0.5)
    return net.op("Mul", x, gate)

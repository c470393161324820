"""ResNets and MobileNetV3-small, as timm names their weights."""

from .network import Network

_SIDE = 224


def resnet(net: Network) -> None:
    _classify(net, net.op("GlobalAveragePool", resnet_features(net, net.image(_SIDE))), "fc")


def resnet_features(net: Network, x: str, prefix: str = "") -> str:
    x = net.op("Relu", net.norm(net.conv(x, f"{prefix}conv1", stride=2), f"{prefix}bn1"))
    x = net.op("MaxPool", x, kernel_shape=[3, 3], strides=[2, 2], pads=[1] * 4)
    for stage in range(1, 5):
        for place, block in enumerate(net.numbered(f"{prefix}layer{stage}")):
            x = _residual_block(net, x, block, stride=2 if stage > 1 and place == 0 else 1)
    return x


def _classify(net: Network, x: str, layer: str) -> None:
    logits = net.op("Gemm", net.op("Flatten", x), f"{layer}.weight", f"{layer}.bias", transB=1)
    net.output(logits, "logits", [1, len(net.weights[f"{layer}.bias"])])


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
    x = net.op("HardSwish", net.norm(net.conv(net.image(_SIDE), "conv_stem", stride=2), "bn1"))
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
    _classify(net, x, "classifier")


def _squeeze_and_excite(net: Network, x: str, layer: str) -> str:
    gate = net.op("Relu", net.conv(net.op("GlobalAveragePool", x), f"{layer}.conv_reduce"))
    gate = net.op("HardSigmoid", net.conv(gate, f"{layer}.conv_expand"), alpha=1 / 6, beta=0.5)
    return net.op("Mul", x, gate)

"""DETR with a ResNet backbone, as Hugging Face's transformers names its weights."""

import numpy as np

from .network import Network
from .timm import resnet_features

_SIDE, _STRIDE = 512, 32
_WIDTH, _HEADS = 256, 8


def detr(net: Network) -> None:
    features = resnet_features(net, net.image(_SIDE), "model.backbone.conv_encoder.model.")
    cells = net.reshape(net.conv(features, "model.input_projection"), 1, _WIDTH, -1)
    memory = net.op("Transpose", cells, perm=[0, 2, 1])
    positions = net.constant(_positions(_SIDE // _STRIDE))
    for layer in net.numbered("model.encoder.layers"):
        placed = net.op("Add", memory, positions)
        memory = _feed_forward(
            net, _attend(net, f"{layer}.self_attn", memory, placed, placed, memory), layer
        )

    queries = "model.query_position_embeddings.weight"
    count, keys = len(net.weights[queries]), net.op("Add", memory, positions)
    x = net.constant(np.zeros((1, count, _WIDTH), np.float32))
    for layer in net.numbered("model.decoder.layers"):
        placed = net.op("Add", x, queries)
        x = _attend(net, f"{layer}.self_attn", x, placed, placed, x)
        x = _attend(net, f"{layer}.encoder_attn", x, net.op("Add", x, queries), keys, memory)
        x = _feed_forward(net, x, layer)
    boxes = x = net.layer_norm(x, "model.decoder.layernorm")

    classes = len(net.weights["class_labels_classifier.bias"])
    net.output(net.linear(x, "class_labels_classifier"), "logits", [1, count, classes])
    for place, activation in enumerate(["Relu", "Relu", "Sigmoid"]):
        boxes = net.op(activation, net.linear(boxes, f"bbox_predictor.layers.{place}"))
    net.output(boxes, "pred_boxes", [1, count, 4])


def _positions(side: int) -> np.ndarray:
    """For each cell, sines and cosines of its row and then of its column."""
    places = np.arange(1, side + 1) / side * 2 * np.pi
    angles = places[:, None] / 10000 ** (np.arange(_WIDTH // 4) / (_WIDTH // 4))
    waves = np.stack([np.sin(angles), np.cos(angles)], axis=2).reshape(side, -1)
    return np.hstack([waves.repeat(side, axis=0), np.tile(waves, (side, 1))])[None].astype(
        np.float32
    )


def _attend(net: Network, layer: str, x: str, queries: str, keys: str, values: str) -> str:
    def heads(rows: str, order: list[int]) -> str:
        return net.op("Transpose", net.reshape(rows, 1, -1, _HEADS, _WIDTH // _HEADS), perm=order)

    scale = net.constant(np.array((_WIDTH // _HEADS) ** -0.5, np.float32))
    q = heads(net.op("Mul", net.linear(queries, f"{layer}.q_proj"), scale), [0, 2, 1, 3])
    k = heads(net.linear(keys, f"{layer}.k_proj"), [0, 2, 3, 1])
    v = heads(net.linear(values, f"{layer}.v_proj"), [0, 2, 1, 3])
    mixed = net.op("MatMul", net.op("Softmax", net.op("MatMul", q, k), axis=-1), v)
    rows = net.reshape(net.op("Transpose", mixed, perm=[0, 2, 1, 3]), 1, -1, _WIDTH)
    return net.layer_norm(
        net.op("Add", x, net.linear(rows, f"{layer}.out_proj")), f"{layer}_layer_norm"
    )


def _feed_forward(net: Network, x: str, layer: str) -> str:
    y = net.linear(net.op("Relu", net.linear(x, f"{layer}.fc1")), f"{layer}.fc2")
    return net.layer_norm(net.op("Add", x, y), f"{layer}.final_layer_norm")

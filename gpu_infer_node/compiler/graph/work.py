"""How much arithmetic a node is, whether it is an ONNX operator or a lowered one."""

import math
from collections.abc import Mapping

from .graph import Node, Shape


def multiply_adds(node: Node, known: Mapping[str, Shape]) -> int:
    op, shapes = node.op.rpartition(".")[2], [known.get(name, ()) for name in node.inputs]
    results = math.prod(known[node.output])
    if op == "ConvTranspose":
        return math.prod(shapes[0]) * math.prod(shapes[1][1:])
    if op in ("Conv", "ConvInteger", "DeformConv", "FusedConv", "Linear", "QLinearConv"):
        return results * math.prod(shapes[3 if op == "QLinearConv" else 1][1:])
    if "Gemm" in op or "MatMul" in op:
        return results * shapes[0][0 if node.attributes.get("transA") else -1]
    if op == "Einsum" and len(shapes) == 2:
        return math.isqrt(results * math.prod(shapes[0]) * math.prod(shapes[1]))
    return 0

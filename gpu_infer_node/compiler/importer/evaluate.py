"""Running one operator on the reference."""

from typing import Any

import numpy as np
import onnx

from ...backends.cpu import Session
from ..graph import Node


def evaluate(node: Node, inputs: list[Any], opset: int) -> list[np.ndarray]:
    """One node's outputs for these inputs, of which an absent one is None."""
    names = [f"in{place}" if value is not None else "" for place, value in enumerate(inputs)]
    feed = {name: value for name, value in zip(names, inputs, strict=True) if name}
    results = [f"out{place}" for place in range(len(node.outputs))]
    make = onnx.helper
    graph = make.make_graph(
        [make.make_node(node.op, names, results, **node.attributes)],
        node.op,
        [
            make.make_tensor_value_info(name, make.np_dtype_to_tensor_dtype(value.dtype), None)
            for name, value in feed.items()
        ],
        [make.make_empty_tensor_value_info(name) for name in results],
    )
    model = make.make_model(graph, opset_imports=[make.make_opsetid("", opset)], ir_version=7)
    session = Session(model.SerializeToString(), f"the {node.op} that makes '{node.output}'")
    return list(session.run(feed).values())

"""From ONNX to the plain graph, with every shape found and every constant folded."""

from typing import Any

import numpy as np
import onnx

from ..errors import NoKernelError
from .graph import Graph, Node
from .model import Model
from .rewrites import REWRITES

_STANDARD_DOMAINS = ("", "ai.onnx")


def import_graph(model: Model) -> Graph:
    for name, declared in model.inputs.items():
        if declared.dtype != np.float32:
            raise NoKernelError(f"the input '{name}' is {declared.dtype}, and kernels take float32")
    proto = model.proto
    constants = {
        tensor.name: onnx.numpy_helper.to_array(tensor) for tensor in proto.graph.initializer
    }
    fixed, nodes = set(constants), []
    for node in map(_node, proto.graph.node):
        reads_only_constants = fixed.issuperset(node.reads) and not _has_subgraph(node)
        if reads_only_constants or node.op in ("Shape", "Size"):
            fixed.update(node.outputs)
        else:
            nodes.append(node)
    read = {name for node in nodes for name in node.reads} | set(model.outputs)
    computed = [name for node in nodes for name in node.outputs]
    values, shapes = _observe(model, sorted((fixed & read) - set(constants)), computed)
    constants |= values
    shapes |= {name: value.shape for name, value in constants.items()}
    shapes |= {name: declared.shape for name, declared in model.inputs.items()}
    if name := next((name for name in model.outputs if name in constants), None):
        raise NoKernelError(f"the output '{name}' is a constant")
    if name := next((name for name in computed if 0 in shapes[name]), None):
        raise NoKernelError(f"the tensor '{name}' is empty")
    opset = max(entry.version for entry in proto.opset_import if entry.domain in _STANDARD_DOMAINS)
    graph = Graph(nodes, list(model.inputs), list(model.outputs), shapes, constants, opset)
    for rewrite in REWRITES:
        graph.prune()
        rewrite(graph)
    graph.prune()
    return graph


def _node(proto: onnx.NodeProto) -> Node:
    op = proto.op_type if proto.domain in _STANDARD_DOMAINS else f"{proto.domain}.{proto.op_type}"
    attributes = {attribute.name: _attribute(attribute) for attribute in proto.attribute}
    return Node(op, list(proto.input), [name for name in proto.output if name], attributes)


def _attribute(proto: onnx.AttributeProto) -> Any:
    value = onnx.helper.get_attribute_value(proto)
    return value.decode(errors="replace") if isinstance(value, bytes) else value


def _has_subgraph(node: Node) -> bool:
    """A subgraph may read tensors that are not among the node's inputs."""
    return any(isinstance(value, onnx.GraphProto) for value in node.attributes.values())


def _observe(
    model: Model, folded: list[str], computed: list[str]
) -> tuple[dict[str, np.ndarray], dict[str, tuple[int, ...]]]:
    """Run the model once, and see the values of some tensors and the shapes of others.

    Static inference can disagree with the runtime (under `ceil_mode`, for one); a run cannot.
    """
    shape_of = {name: f"{name}/gpu_infer/shape" for name in computed}
    probes = [onnx.helper.make_node("Shape", [name], [to]) for name, to in shape_of.items()]
    session = model.session([*folded, *shape_of.values()], probes)
    seen = session.run({name: np.zeros(to.shape, to.dtype) for name, to in model.inputs.items()})
    shapes = {name: tuple(seen[to].tolist()) for name, to in shape_of.items()}
    return {name: seen[name] for name in folded}, shapes

"""Where each tensor lives: inside another where a move allows it, else in a reused storage."""

from collections.abc import Mapping
from dataclasses import dataclass

from .graph import Graph, Layout, Node


@dataclass(eq=False)
class Block:
    """One storage to allocate."""

    size: int
    dtype: str
    is_result: bool = False  # only the host reads it


@dataclass(frozen=True)
class MemoryPlan:
    places: dict[str, tuple[Block, int]]  # each tensor's block and its offset there
    dispatched: list[Node]  # the nodes that are more than a view
    # The moves that the host makes as it reads an output, whose place holds the move's inputs.
    on_reading: dict[str, Node]
    sizes: dict[str, int]


def plan_memory(graph: Graph, dtypes: Mapping[str, str], joins: bool = True) -> MemoryPlan:
    """With `joins`, a concat's inputs lie in its output, so a kernel may read what it writes to."""
    hosts: dict[str, tuple[str, int]] = {}
    sizes = {name: _size(graph, name) for name in dtypes}
    dispatched, on_reading = [], {}
    heads = {name for name, node in graph.private_producers().items() if node.op == "Conv"}
    for node in graph.nodes:
        if _make_view(graph, node, dtypes, hosts, joins):
            continue
        if joins and _only_orders_an_output(graph, node, heads, dtypes):
            on_reading[node.output], sizes[node.output] = node, _join(graph, node, hosts)
        else:
            dispatched.append(node)
    homes = {name: _home(name, hosts) for name in dtypes}

    # Inputs and outputs keep their storage to themselves, so that they can be read at any time.
    kept = {homes[name][0] for name in (*graph.inputs, *graph.outputs)}
    last_use = {homes[name][0]: node for node in dispatched for name in node.reads if name in homes}
    results = kept - last_use.keys() - {homes[name][0] for name in graph.inputs}
    blocks = {root: Block(sizes[root], dtypes[root], joins and root in results) for root in kept}
    free: list[Block] = []
    for node in dispatched:
        root = homes[node.output][0]
        if root not in blocks:
            blocks[root] = _take(free, sizes[root], dtypes[root])
        free += [
            blocks[root] for root, user in last_use.items() if user is node and root not in kept
        ]
    places = {name: (blocks[root], offset) for name, (root, offset) in homes.items()}
    return MemoryPlan(places, dispatched, on_reading, sizes)


def _size(graph: Graph, name: str) -> int:
    return Layout(graph.shapes[name]).size


def _home(name: str, hosts: Mapping[str, tuple[str, int]]) -> tuple[str, int]:
    offset = 0
    while name in hosts:
        name, within = hosts[name]
        offset += within
    return name, offset


def _make_view(
    graph: Graph,
    node: Node,
    dtypes: Mapping[str, str],
    hosts: dict[str, tuple[str, int]],
    joins: bool,
) -> bool:
    """Place a move's output in its input, or its inputs in its output, if no number need move."""
    if node.op != "Move" or any(dtypes.get(name) != dtypes[node.output] for name in node.inputs):
        return False
    if (start := node.attributes["window"]) is not None:
        hosts[node.output] = node.inputs[0], start
        return True
    distinct = len(set(node.inputs)) == len(node.inputs)
    movable = distinct and not any(name in hosts or name in graph.inputs for name in node.inputs)
    if not (joins and movable and node.attributes["join"]):
        return False
    _join(graph, node, hosts)
    return True


def _only_orders_an_output(
    graph: Graph, node: Node, heads: set[str], dtypes: Mapping[str, str]
) -> bool:
    """As a detector's last move does. Reading back copies every number anyway."""
    is_last = node.output in graph.outputs and graph.uses()[node.output] == 1
    same_type = all(dtypes.get(name) == dtypes[node.output] for name in node.inputs)
    return node.op == "Move" and is_last and same_type and heads.issuperset(node.inputs)


def _join(graph: Graph, node: Node, hosts: dict[str, tuple[str, int]]) -> int:
    """Lays a move's inputs end to end in its output's place, and gives their size."""
    offset = 0
    for name in node.inputs:
        hosts[name] = node.output, offset
        offset += _size(graph, name)
    return offset


def _take(free: list[Block], size: int, dtype: str) -> Block:
    """The free block nearest in size, grown if need be, or else a new one."""
    alike = [block for block in free if block.dtype == dtype]
    if not alike:
        return Block(size, dtype)
    block = min(alike, key=lambda block: (block.size < size, abs(block.size - size)))
    free.remove(block)
    block.size = max(block.size, size)
    return block

"""Where one run's time goes. Each row is waited for or is the device's own, so they add up."""

import math
import time
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..backends import Call
from ..graph import Graph, Node
from .checks.layers import node_title
from .gpu_runner import GpuRunner
from .runner import Tensors


@dataclass(frozen=True)
class LayerTime:
    layer: str
    ms: float
    launches: int = 0
    gflops: float = 0.0  # a second, counting a direct convolution's work
    bytes_moved: int = 0  # each tensor and weight counted once


def profile(runner: GpuRunner, inputs: Tensors, runs: int) -> list[LayerTime]:
    program = runner.program
    samples = [_one_run(runner, inputs) for _ in range(runs)]
    # A whole run, the one in the middle: medians of the rows would not add up to any.
    writing, *launches, host, reading = sorted(samples, key=sum)[runs // 2]
    rows = [LayerTime("Sending the inputs", writing, bytes_moved=_bytes(inputs))]
    for node in {node.output: node for node in program.nodes}.values():
        own = [at for at, each in enumerate(program.nodes) if each is node]
        ms, calls = sum(launches[at] for at in own), [program.calls[at] for at in own]
        gflops = 2 * _multiply_adds(runner.graph, node) / max(ms, 1e-6) / 1e6
        count, moved = sum(len(call.ranges) for call in calls), sum(map(_bytes_moved, calls))
        rows.append(LayerTime(node_title(node, node.output), ms, count, gflops, moved))
    if runner.cpu_ops:
        rows.append(LayerTime("ONNX Runtime's operators", host))
    return [
        *rows,
        LayerTime("Reading back, and waiting", reading, bytes_moved=_bytes(runner.last.produced)),
    ]


def _one_run(runner: GpuRunner, inputs: Tensors) -> list[float]:
    """Milliseconds: writing, each launch, the host's stages, and all the rest."""
    program, launches = runner.program, list[float]()

    def launch(stage: list[Any]) -> None:
        launches.extend(program.device.profile(stage))

    started = time.perf_counter()
    program.write(inputs)
    writing = time.perf_counter() - started
    launch(program.stage(0))
    first = len(launches)
    host = runner.network.finish(program, inputs, launch).later_seconds - sum(launches[first:])
    parts = [writing, *launches, host]
    return [1000 * part for part in (*parts, time.perf_counter() - started - sum(parts))]


def _multiply_adds(graph: Graph, node: Node) -> int:
    results = math.prod(graph.shapes[node.output])
    if node.op in ("Conv", "Linear"):
        return results * math.prod(graph.shapes[node.inputs[1]][1:])
    return results * graph.shapes[node.inputs[0]][-1] if node.op == "MatMul" else 0


def _bytes_moved(call: Call) -> int:
    views = call.out, *call.reads.values()
    return sum(view.size * (8 if view.storage.dtype == "float16" else 16) for view in views)


def _bytes(tensors: Tensors) -> int:
    return sum(np.asarray(tensor).nbytes for tensor in tensors.values())

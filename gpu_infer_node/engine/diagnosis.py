"""Checks made on request: a model's layers on its device, and a device's basic health."""

from dataclasses import dataclass, field, replace

import numpy as np
import onnx
from onnx import helper

from ..backends import DeviceInfo
from ..errors import DeviceError, GpuInferError, NoKernelError
from ..frames import Frame, Preprocessing
from ..graph import Model
from ..isolation import isolated
from ..settings import Settings
from .checks.inspector import Observer
from .checks.reference import Reference
from .faults.watchdog import Watchdog
from .gpu_runner import GpuRunner, Scrutiny
from .loader import Loader, first_verdict, try_out
from .pipeline import Pipeline
from .report import Fallback
from .selection import gpu_backends, pick_device

_SIDE = 24


@dataclass
class Outcome:
    device: DeviceInfo
    fallbacks: list[Fallback] = field(default_factory=list)
    refusal: str = ""


def verify(
    model: Model,
    recipe: Preprocessing | None,
    settings: Settings,
    frame: Frame | None,
    observer: Observer,
) -> Outcome:
    """Check every layer afresh on the device that a load would try first, and remember it all."""
    reference, outcome = Reference(model, recipe), Outcome(_first_device(settings))
    scrutiny = Scrutiny(inputs=reference.inputs_for(frame) if frame else None, observer=observer)

    def load(watchdog: Watchdog) -> GpuRunner:
        runner = Loader(reference, outcome.device, settings, watchdog).load_afresh(scrutiny)
        outcome.fallbacks = [*runner.verdict.fallbacks, *runner.intakes.on_cpu.values()]
        return runner

    try:
        Pipeline(load, settings.hang_timeout).close()
    except (DeviceError, NoKernelError) as error:
        outcome.refusal = str(error)
    return outcome


def _first_device(settings: Settings) -> DeviceInfo:
    reasons = []
    for backend in (
        gpu_backends(settings) if settings.backend in ("auto", "cpu") else [settings.backend]
    ):
        try:
            return pick_device(backend, settings)
        except DeviceError as error:
            reasons.append(f"{backend}: {error}")
    raise GpuInferError(" ".join(["There is no GPU to verify; cpu is the reference.", *reasons]))


def self_test(info: DeviceInfo, precision: str) -> Outcome:
    """A small network with each kind of kernel, in a process of its own."""
    settings = replace(Settings(), precision=precision, allow_fallback=False)
    recipe = Preprocessing(_SIDE, _SIDE, "letterbox", "linear", "rgb", (0,), (1,))
    try:
        verdict = isolated(
            try_out, _small_model(), recipe, info, settings, first_verdict(info, settings)
        )
    except DeviceError as error:
        return Outcome(info, refusal=str(error))
    return Outcome(info, verdict.fallbacks)


def _small_model() -> Model:
    random = np.random.RandomState(0)
    weights = [
        onnx.numpy_helper.from_array(random.normal(0, 0.3, shape).astype(np.float32), name)
        for name, shape in {"dense": (13, 3, 3, 3), "depthwise": (13, 1, 3, 3)}.items()
    ]
    nodes = [
        helper.make_node("Conv", ["image", "dense"], ["a"], pads=[1] * 4),
        helper.make_node("Conv", ["a", "depthwise"], ["b"], group=13),
        helper.make_node("Sigmoid", ["b"], ["c"]),
        helper.make_node("MaxPool", ["c"], ["d"], kernel_shape=[2, 2]),
        helper.make_node("Transpose", ["d"], ["e"], perm=[0, 2, 3, 1]),
    ]
    image = helper.make_tensor_value_info("image", onnx.TensorProto.FLOAT, [1, 3, _SIDE, _SIDE])
    graph = helper.make_graph(
        nodes, "self-test", [image], [helper.make_empty_tensor_value_info("e")], weights
    )
    opsets = [helper.make_opsetid("", 13)]
    return Model("the self-test", helper.make_model(graph, opset_imports=opsets, ir_version=7))

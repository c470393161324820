"""Checks made on request: a model's layers on its device, and a device's basic health."""

from dataclasses import dataclass, field

import numpy as np

from .. import cache
from ..backends import DeviceInfo
from ..compiler.source import ModelSource
from ..compiler.target import Target
from ..errors import DeviceError, HangError, NoKernelError
from ..frames import Frame, Preprocessing, on_cpu
from ..isolation import ChildProcesses, isolated
from ..settings import Settings
from ..verification.findings import Finding, Findings, Verified
from . import jobs
from .loader import Loader, forget_faults
from .report import Fallback, fallbacks_of
from .selection import find_devices

_SIDE = 24


@dataclass
class Diagnosis:
    device: DeviceInfo
    fallbacks: list[Fallback] = field(default_factory=list)
    refusal: str = ""


def verify(
    source: ModelSource, settings: Settings, frame: Frame | None, with_tensors: bool
) -> tuple[Diagnosis, list[Finding]]:
    """Checks every layer afresh, on the device that a load would try first.

    All that was remembered against that device is forgotten.
    """
    info, live = find_devices(settings, "verify")[0], []
    if frame and source.recipe:
        live.append(dict.fromkeys(source.outline.inputs, on_cpu.to_tensor(frame, source.recipe)))
    forget_faults(info)
    loader = Loader(source, info, settings, ChildProcesses())
    try:
        outcome, seen = loader.run(jobs.examine, loader.afresh(), live, with_tensors)
    except (DeviceError, NoKernelError) as error:
        return Diagnosis(info, refusal=str(error)), []
    if isinstance(outcome, DeviceError):
        return Diagnosis(info, refusal=str(outcome)), seen
    loader.store(outcome.compiled)
    return Diagnosis(info, _fallbacks(outcome, seen)), seen


def _fallbacks(verified: Verified, seen: list[Finding]) -> list[Fallback]:
    """Only preprocessing can be without a cure while the network stays on the device."""
    action = "The CPU converts frames; the network stays on the GPU."
    on_cpu = [
        Fallback(f"{f.title} failed. {f.fault}", action) for f in seen if f.fault and not f.cure
    ]
    return fallbacks_of(verified.compiled.workarounds) + on_cpu


def self_test(info: DeviceInfo, precision: str) -> Diagnosis:
    """A small network with each kind of kernel. Nothing is remembered."""
    target = Target.of(info, Settings().max_dispatch_ms)
    request = jobs.Request(_small_model(), target, Settings().hang_timeout)
    try:
        outcome, seen = isolated(
            jobs.examine, request, Findings(target.default_choices(precision)), [], False
        )
    except (DeviceError, HangError) as error:
        outcome, seen = DeviceError(str(error)), []
    if isinstance(outcome, DeviceError):
        return Diagnosis(info, refusal=str(outcome))
    return Diagnosis(info, _fallbacks(outcome, seen))


def _small_model() -> ModelSource:
    import onnx
    from onnx import helper

    from ..compiler.importer.model import Model
    from ..compiler.importer.prepare import outline_of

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
    proto = helper.make_model(graph, opset_imports=opsets, ir_version=7)
    recipe = Preprocessing(_SIDE, _SIDE, "letterbox", "linear", "rgb", (0,), (1,))
    outline = outline_of(Model("the self-test", proto))
    return ModelSource(outline, cache.in_memory(proto.SerializeToString()), recipe)

"""Every template on small, awkward shapes, in both precisions, for the conformance checkers."""

from dataclasses import replace

import numpy as np

from gpu_infer_node.backends import Arena
from gpu_infer_node.engine.plan.choices import Choice, Choices
from gpu_infer_node.engine.plan.program import Program
from gpu_infer_node.engine.plan.target import Target, default_blocking, device_classes
from gpu_infer_node.frames import Preprocessing
from gpu_infer_node.paths import data_folder

from .cameras import ENCODINGS, shoot
from .graphs import (
    TOLERANCE,
    every_function,
    every_kernel,
    intake,
    programs,
    relative_error,
    winograd_net,
)

_INCLUDED_ONLY = {"colour", "position", "steps", "window", "winograd"}
TEMPLATES = {path.stem for path in data_folder().glob("shaders/*.kernel")} - _INCLUDED_ONLY


def every_call(device, run, kinds=("own", "gpu", "simple")):
    calls, net = [], every_kernel()
    for precision in ("fp32", "fp16"):
        for program in map(programs(net, device, precision).get, kinds):
            calls += program.calls
            for name, actual in program.trial(net.feed).items() if run else ():
                assert relative_error(actual, net.reference()[name]) < TOLERANCE[precision]
        calls += programs(every_function(), device, precision)["own"].calls
        calls += _winograd_calls(device, run, precision)
    target = device.allocate(35, "float32").whole
    for place, encoding in enumerate(ENCODINGS):
        fit, resampling = [("letterbox", "linear"), ("crop", "bicubic")][place % 2]
        recipe = Preprocessing(7, 5, fit, resampling, "rgb", (0,), (1,))
        frame = shoot(np.zeros((8, 16, 3), np.uint8), encoding)
        slots = intake(device, frame, recipe, target)
        calls += slots.calls
        if run:
            arrived, launches = slots.upload(frame)
            arrived()
            device.launch(launches)
            device.wait()
    return calls


def _winograd_calls(device, run, precision):
    """No GPU's class uses Winograd, but tuning may turn it on."""
    net, calls, classes = winograd_net(16, 16), [], [default_blocking(device.info)]
    if device.info.software:
        names = ("llvmpipe", "pocl", "pocl_avx512")[: 3 if device.info.backend == "opencl" else 1]
        classes = [device_classes()[name][1] for name in names]
    else:
        net.outputs.popitem()  # one layer will do: V3D's compiler takes a minute over each
    for blocking in classes:
        target = Target(device, replace(blocking, winograd_channels=16))
        choices = Choices.all(Choice(8, False, precision))
        program = Program(target, Arena(device), net.graph(), choices)
        calls += program.calls
        for output, actual in program.trial(net.feed).items() if run else ():
            assert relative_error(actual, net.reference()[output]) < TOLERANCE[precision]
    return calls

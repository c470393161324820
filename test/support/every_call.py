"""Every template on small, awkward shapes, in both precisions, for the conformance checkers."""

from dataclasses import replace

import numpy as np

from gpu_infer_node.backends import Arena
from gpu_infer_node.engine.plan.choices import Choice, Choices
from gpu_infer_node.engine.plan.program import Program
from gpu_infer_node.engine.plan.target import Target, device_classes
from gpu_infer_node.frames import Preprocessing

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


def every_call(device, run):
    calls, net = [], every_kernel()
    for precision in ("fp32", "fp16"):
        for program in programs(net, device, precision).values():
            calls += program.calls
            for name, actual in program.trial(net.feed).items() if run else ():
                assert relative_error(actual, net.reference()[name]) < TOLERANCE[precision]
    calls += programs(every_function(), device, "fp32")["own"].calls
    calls += _winograd_calls(device, run)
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


def _winograd_calls(device, run):
    net, calls = winograd_net(16, 16), []
    for name in ("llvmpipe", "pocl", "pocl_avx512")[: 3 if device.info.backend == "opencl" else 1]:
        target = Target(device, replace(device_classes()[name][1], winograd_channels=16))
        program = Program(target, Arena(device), net.graph(), Choices.all(Choice(8, False, "fp32")))
        calls += program.calls
        for output, actual in program.trial(net.feed).items() if run else ():
            assert relative_error(actual, net.reference()[output]) < TOLERANCE["fp32"]
    return calls

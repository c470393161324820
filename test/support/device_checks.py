"""Checks of one device, each run in a process that has the driver under test."""

import os
import sys
from dataclasses import replace
from pathlib import Path
from unittest import mock

import numpy as np

from gpu_infer_node import Detector, Frame
from gpu_infer_node.backends import Arena, Call, Kernel, open_device, survey
from gpu_infer_node.engine.loader import first_verdict
from gpu_infer_node.engine.plan.program import Program
from gpu_infer_node.engine.plan.target import Target, default_blocking
from gpu_infer_node.frames import Preprocessing
from gpu_infer_node.graph.partition import partition
from gpu_infer_node.vision.recognition import read_any

from .cameras import shoot
from .every_call import TEMPLATES, every_call
from .graphs import Net, intake, programs


def halves_round_to_nearest(device):
    """Through every kind of convolution, since wide vectors have a store of their own."""
    net, same = Net(), np.eye(32, dtype=np.float32)[..., None, None]
    x = net.input(1, 32, 6, 8)
    net.feed[x] = numbers = net.random.uniform(0.1, 100, (1, 32, 6, 8)).astype(np.float32)
    net.output(net.op("Conv", net.op("Conv", x, same), same, name="out"))
    for kind, program in programs(net, device, "fp16").items():
        worst = np.abs(program.trial(net.feed)["out"] / numbers - 1).max()
        assert 2**-12 < worst <= 2**-11, (kind, worst)


def start_upload(device, width, height):
    """Leaves only the calls of one upload in the driver's log."""
    frame = Frame.of(np.zeros((int(height), int(width)), np.uint8))
    recipe = Preprocessing(8, 8, "stretch", "linear", "rgb", (0,), (1,))
    slots = intake(device, frame, recipe, device.allocate(64, "float32").whole)
    Path(os.environ["FAULT_LOG"]).write_text("")
    slots.upload(frame)


def _dispatch_templates(device, gpu, keep):
    """For a driver that computes nothing. Any error that it reports is raised by the device."""
    assert gpu in device.info.name and not device.info.software
    # Compiled together further on: an OpenCL compiler takes seconds to start under QEMU.
    with mock.patch.object(device, "prepare", lambda calls: calls):
        calls = every_call(device, run=False, kinds=("own", "simple"))
    for dtype in ("float32", "float16"):
        source, out = (device.allocate(4, dtype).whole for _ in range(2))
        calls.append(Call(Kernel("copy", 4, {}, {}), {"src": source}, out, 4))
    calls = keep(calls)
    assert {call.kernel.template for call in calls} == TEMPLATES
    device.launch(device.prepare(calls))
    device.wait()


def each_template_dispatches(device, gpu):
    """One call for each template and set of types."""

    def kind(call):
        return call.kernel.template, call.out.storage.dtype, "float16" in call.dtypes.values()

    _dispatch_templates(device, gpu, lambda calls: list({kind(c): c for c in calls}.values()))


def everything_dispatches(device, gpu, model):
    _dispatch_templates(device, gpu, list)
    settings = Detector.configure({"model": model})
    network, recipe = read_any(settings)
    graph = partition(network).graph
    target = Target(device, default_blocking(device.info), settings.max_dispatch_ms)
    for precision in ("fp32", "fp16"):
        choices = first_verdict(device.info, replace(settings, precision=precision)).choices
        program = Program(target, Arena(device), graph, choices)
        assert ("float16" in {call.out.storage.dtype for call in program.calls}) == (
            precision == "fp16"
        )
        for size in ((480, 640, 3), (1080, 1920, 3)):  # V3D stages only the first
            frame = shoot(np.zeros(size, np.uint8), "yuyv")
            slots = intake(device, frame, recipe, program.views[graph.inputs[0]])
            arrived, launches = slots.upload(frame)
            arrived()
            device.launch(launches + program.launches)
            device.wait()
        program.read(graph.outputs[0])


if __name__ == "__main__":
    _, function, backend, *arguments = sys.argv
    globals()[function](open_device(survey(backend).devices[0]), *arguments)

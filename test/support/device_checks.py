"""Checks of one device, each run in a process that has the driver under test."""

import os
import sys
from pathlib import Path

import numpy as np

from gpu_infer_node import Detector, Frame
from gpu_infer_node.backends import open_device, survey
from gpu_infer_node.compiler.compiler import Compiler
from gpu_infer_node.compiler.importer.model import Model
from gpu_infer_node.compiler.target import Target
from gpu_infer_node.frames import Preprocessing
from gpu_infer_node.runtime.gpu_runner import GpuRunner
from gpu_infer_node.vision.recognition import read_any

from .cameras import shoot
from .every_dispatch import TEMPLATES, every_dispatch
from .graphs import Net, convert, preprocessor, programs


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
    converter = preprocessor(device, frame, recipe)
    Path(os.environ["FAULT_LOG"]).write_text("")
    converter.upload(frame)


def _dispatch_templates(device, gpu, keep):
    """For a driver that computes nothing. Any error that it reports is raised by the device."""
    assert gpu in device.info.name and not device.info.software
    # Compiled together further on: an OpenCL compiler takes seconds to start under QEMU.
    dispatches, sources = every_dispatch(device, False, ("own", "simple"), compile=False)
    dispatches = keep(dispatches)
    assert {dispatch.template for dispatch in dispatches} == TEMPLATES
    device.submit(device.prepare(dispatches, sources))
    device.wait()


def each_template_dispatches(device, gpu):
    """One dispatch for each template and set of types."""

    def kind(dispatch):
        reads_halves = any(view.storage.dtype == "float16" for view in dispatch.reads.values())
        return dispatch.template, dispatch.out.storage.dtype, reads_halves

    _dispatch_templates(device, gpu, lambda every: list({kind(d): d for d in every}.values()))


def everything_dispatches(device, gpu, model):
    _dispatch_templates(device, gpu, list)
    settings = Detector.configure({"model": model})
    source, target = read_any(settings), Target.of(device.info, settings.max_dispatch_ms)
    compiler = Compiler(Model.of(source), target, source.head)
    for precision in ("fp32", "fp16"):
        runner = GpuRunner(device, compiler.compile(target.default_choices(precision)))
        program = runner.program
        dtypes = {dispatch.out.storage.dtype for dispatch in program.dispatches}
        assert ("float16" in dtypes) == (precision == "fp16")
        for size in ((480, 640, 3), (1080, 1920, 3)):  # V3D stages only the first
            frame = shoot(np.zeros(size, np.uint8), "yuyv")
            convert(preprocessor(device, frame, source.recipe, runner.image), frame)
            device.submit(program.commands)
            device.wait()
        for name in program.outputs:
            program.read(name)


if __name__ == "__main__":
    _, function, backend, *arguments = sys.argv
    globals()[function](open_device(survey(backend).devices[0]), *arguments)

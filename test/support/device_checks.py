"""Checks of one device, each run in a process that has the driver under test."""

import os
import sys
from pathlib import Path

import numpy as np

from gpu_infer_node import Frame
from gpu_infer_node.backends import open_device, survey
from gpu_infer_node.frames import Preprocessing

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


if __name__ == "__main__":
    _, function, backend, *arguments = sys.argv
    globals()[function](open_device(survey(backend).devices[0]), *arguments)

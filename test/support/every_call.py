"""Every template on small, awkward shapes, in both precisions, for the conformance checkers."""

import numpy as np

from gpu_infer_node.frames import Preprocessing

from .cameras import ENCODINGS, shoot
from .graphs import TOLERANCE, every_function, every_kernel, intake, programs, relative_error


def every_call(device, run):
    calls, net = [], every_kernel()
    for precision in ("fp32", "fp16"):
        for program in programs(net, device, precision).values():
            calls += program.calls
            for name, actual in program.trial(net.feed).items() if run else ():
                assert relative_error(actual, net.reference()[name]) < TOLERANCE[precision]
    calls += programs(every_function(), device, "fp32")["own"].calls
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

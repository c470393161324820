"""Runs on an emulated board. It describes the GPU, or else dispatches a plan's kernels.

A compiler prints its code when it meets a new kernel, which is before that kernel's mark.
"""

import ctypes
import sys
from pathlib import Path
from unittest import mock

from gpu_infer_node import serialisation
from gpu_infer_node.backends import Arena, open_device
from gpu_infer_node.backends.gles import DEVICE_CLASS
from gpu_infer_node.runtime.program import Program

DISPATCHED, BARRIERS = "gpu_infer: dispatched", "gpu_infer: barriers"


def _mark(*words: object) -> None:
    ctypes.CDLL(None).fflush(None)
    print("", " ".join(map(str, words)), sep="\n", flush=True)


def describe(file: Path) -> None:
    (info,) = (info for info in DEVICE_CLASS.discover().devices if not info.software)
    file.write_bytes(serialisation.dumps(info))


def dispatch(file: Path) -> None:
    """V3D compiles for the formats of the textures that are bound, so linking is not enough."""
    info, plan = serialisation.loads(memoryview(file.read_bytes()))
    device = open_device(info)
    prepare = device.prepare

    def one_by_one(dispatches, sources):
        commands = []
        for each in dispatches:
            commands += prepare([each], sources)
            device.submit(commands[-1:])
            _mark(DISPATCHED)
        return commands

    with mock.patch.object(device, "prepare", one_by_one):
        program = Program(Arena(device), plan)
    with mock.patch.object(device._gl, "MemoryBarrier") as barrier:
        device.submit(program.commands)
    _mark(BARRIERS, barrier.call_count)


if __name__ == "__main__":
    {"describe": describe, "dispatch": dispatch}[sys.argv[1]](Path(sys.argv[2]))

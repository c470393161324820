"""Which way is retried, and when. The faults are patched into a healthy engine."""

import sys
import time
from dataclasses import replace

import numpy as np
import pytest

from gpu_infer_node import Engine, Frame, GpuInferError
from gpu_infer_node.engine import backend_choice, jobs, schedule
from gpu_infer_node.engine.gpu_session import GpuSession
from gpu_infer_node.engine.loader import Loader
from gpu_infer_node.engine.recovery import Fault
from gpu_infer_node.errors import DeviceError, IncurableError
from support.graphs import Net


@pytest.fixture
def net(tmp_path, monkeypatch):
    monkeypatch.setattr(schedule.BackOff, "_FIRST", 0.05)
    net = Net()
    net.path = net.output(net.op("Relu", net.input(1, 8), name="y")).save(tmp_path / "net.onnx")
    return net


def until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def test_a_backend_returns_only_when_it_is_right_on_the_input_that_it_failed(net, monkeypatch):
    run, tried = Loader.run, []

    def wrong_on_live_input(loader, job, *arguments):
        if job is jobs.compile_and_verify and arguments[1]:
            tried.append(arguments[1][-1]["in0"])
            raise IncurableError("The layer fails.")
        return run(loader, job, *arguments)

    with Engine(net.path, backend="gles", backend_order=["gles"]) as engine:
        supervisor = engine._supervisor
        with monkeypatch.context() as faulty:
            faulty.setattr(Loader, "run", wrong_on_live_input)
            engine.on_device(
                lambda _: supervisor._recover_between_frames(Fault("Wrong.", net.feed, 2))
            )
            until(lambda: len(tried) >= 3)
            assert engine.report.backend == "cpu" and (tried[-1] == net.feed["in0"]).all()
        until(lambda: engine.report.backend == "gles")


def test_a_backend_that_opens_only_in_a_child_costs_the_next_one_nothing(net, monkeypatch):
    pick, opened, start = backend_choice.pick_device, [], GpuSession.__init__

    def any_driver(backend, settings, fresh=False):
        return pick(backend, replace(settings, backend=backend), fresh)

    def only_gles(session, loader, *arguments):
        opened.append(loader.info.backend)
        if loader.info.backend == "opencl":
            raise DeviceError("No context.")
        start(session, loader, *arguments)

    monkeypatch.setattr(backend_choice, "pick_device", any_driver)
    monkeypatch.setattr(GpuSession, "__init__", only_gles)
    monkeypatch.setattr(schedule.BackOff, "next_wait", lambda *_: 0.05)
    with Engine(net.path, board="none") as engine:
        until(lambda: opened.count("opencl") > 6)
        assert (engine.run(net.feed)["y"] == net.feed["in0"].clip(0)).all()
        assert (engine.report.backend, len(engine.report.fallbacks)) == ("gles", 1)


def test_misuse_leaves_the_engine_working(net):
    with Engine(net.path, backend="cpu") as engine:
        with pytest.raises(GpuInferError, match="takes arrays"):
            engine.infer(Frame.of(np.zeros((4, 4, 3), np.uint8)))
        assert isinstance(engine.submit(sys.exit).exception(), GpuInferError)
        assert engine.run(net.feed)["y"].shape == (1, 8)

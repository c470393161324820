"""Ordinary hard input on healthy drivers: nothing may step down."""

import numpy as np
import pytest

from gpu_infer_node import Detector, Engine, Frame
from gpu_infer_node.compiler.compiler import Compiler
from gpu_infer_node.compiler.target import Target
from gpu_infer_node.engine import jobs
from gpu_infer_node.verification import reference
from gpu_infer_node.verification.compare import LIVE, Limits
from gpu_infer_node.verification.findings import Findings
from gpu_infer_node.verification.verifier import Verifier
from support.data import DATA, needs_data
from support.graphs import Net, relative_error


def audit(engine, given, spoil=lambda tensor: tensor):
    """What an audit says of this input, at once."""
    session = engine._supervisor.session
    sample = engine.on_device(lambda gpu: session.sample(_run(session, gpu, given)))
    sample.produced.update({name: spoil(tensor) for name, tensor in sample.produced.items()})
    return jobs.audit(session.loader.request.source, sample)


def _run(session, gpu, given):
    if isinstance(given, Frame):
        session.formats.admit(given)
    return gpu.run(given)


def dark_frames():
    grain = np.random.default_rng(0).normal(4, 2, (480, 640, 3)).clip(0).astype(np.uint8)
    return [Frame.of(picture) for picture in (0 * grain, grain, 0 * grain + 255, 0 * grain + 114)]


@needs_data
def test_black_and_lens_cap_frames_in_fp16(backend):
    with Detector("yolox-nano", backend=backend, board="rk3588", audit_period=0) as detector:
        assert [audit(detector.engine, frame) for frame in dark_frames()] == [""] * 4
        assert (detector.report.precision, detector.report.fallbacks) == ("fp16", [])


@needs_data
def test_an_engine_probes_yolox_with_the_range_that_it_was_trained_on():
    with Engine("yolox-nano", backend="opencl", precision="fp16") as engine:
        assert (engine.report.precision, engine.report.fallbacks) == ("fp16", [])


def test_a_live_mismatch_with_every_layer_right_changes_nothing(device, monkeypatch):
    monkeypatch.setitem(LIVE, "fp16", Limits(1e-9, 1e-9, 1))
    monkeypatch.setattr(reference, "_FAR_BEYOND", 0)
    net, target = Net(), Target.of(device.info)
    net.output(net.conv(net.conv(net.input(1, 3, 8, 8), 3, 8), 8, 4))
    findings = Findings(target.default_choices("fp16"))
    verifier = Verifier(device, Compiler(net.model(), target), None, findings, lambda _: None)
    verified = verifier.verify([net.feed])
    assert not verified.is_live_input_right and verified.compiled.workarounds == []
    assert verified.compiled.choices == target.default_choices("fp16")


def test_flat_input_to_a_normalisation(tmp_path, backend, precision):
    net = Net()
    x = net.conv(net.input(1, 3, 96, 96), 3, 16, (3, 3))
    x = net.op("InstanceNormalization", x, net.normal(16), net.normal(16, scale=0.01))
    net.output(net.conv(net.op("Relu", x), 16, 8))
    with Engine(net.save(tmp_path / "net.onnx"), backend=backend, precision=precision) as engine:
        for level in (0, 0.447, 1, 114, 255):
            assert audit(engine, {"in0": np.full((1, 3, 96, 96), level, np.float32)}) == ""
        assert "is off by" in audit(engine, net.feed, lambda tensor: 1.1 * tensor)
        assert (engine.report.precision, engine.report.fallbacks) == (precision, [])


@pytest.mark.parametrize("op", ["GlobalAveragePool", "ReduceMean"])
def test_a_mean_of_a_million_numbers(tmp_path, backend, op):
    net = Net()
    axes = {"axes": [2, 3]} if op == "ReduceMean" else {}
    net.output(net.op(op, net.input(1, 3, 1024, 1024), name="y", **axes))
    with Engine(net.save(tmp_path / "net.onnx"), backend=backend) as engine:
        for image in (np.full_like(net.feed["in0"], 0.447), np.abs(net.feed["in0"])):
            exact = image.mean(axis=(2, 3), keepdims=True, dtype=np.float64)
            assert relative_error(engine.run({"in0": image})["y"], exact) < 1e-6
            assert audit(engine, {"in0": image}) == ""
            assert "is off by" in audit(engine, {"in0": image}, lambda tensor: 1.01 * tensor)
        assert (engine.report.backend, engine.report.fallbacks) == (backend, [])


@needs_data
@pytest.mark.parametrize("name", ["yolox_with_post", "reid_0288"])
def test_other_peoples_files(name):
    if not (path := DATA / "wild" / f"{name}.onnx").exists():
        pytest.skip(f"The test data has no {path.name}")
    with Engine(path, backend="opencl") as engine:
        assert (engine.report.backend, engine.report.fallbacks) == ("opencl", [])

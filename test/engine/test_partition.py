"""What has no kernel runs through ONNX Runtime, and the rest stays on the device."""

import numpy as np
import onnx
import pytest

from gpu_infer_node import Engine
from support import networks
from support.graphs import Net, relative_error


def run(net, tmp_path, backend, **settings):
    with Engine(
        net.save(tmp_path / "net.onnx"), backend=backend, allow_fallback=False, **settings
    ) as engine:
        outputs = engine.run(net.feed)
    for name, wanted in net.reference().items():
        assert relative_error(outputs[name], wanted) < 1e-4, name
    assert (engine.report.backend, engine.report.fallbacks) == (backend, [])
    return engine.report


def test_operators_between_and_after(tmp_path, backend):
    net = Net()
    a = net.conv(net.input(1, 4, 6, 6), 4, 8)
    b = net.op("Add", net.conv(net.op("LRN", a, size=3), 8, 8), a)
    c = net.conv(net.op("Conv", b, net.input(8, 8, 1, 1)), 8, 4)  # computed weights have no kernel
    best, _ = net.op("TopK", net.op("Flatten", c), [5], results=2)
    report = run(net.output(net.op("Mul", best, 2.0), b), tmp_path, backend)
    assert report.cpu_ops == ["Conv", "LRN", "Mul", "TopK"]
    assert report.gpu_share == pytest.approx((32 + 64 + 32) / (32 + 64 + 64 + 32))
    assert "ONNX Runtime runs Conv, LRN, Mul, TopK (33.3% of the multiply-adds)" in str(report)


def test_a_quantised_layer_in_the_middle(tmp_path, backend):
    net = Net()
    grid = 0.05, np.uint8(128)
    x = net.op("QuantizeLinear", net.op("Floor", net.input(1, 4, 6, 6)), *grid)
    weights = net.random.integers(0, 256, (4, 4, 1, 1), np.uint8)
    y = net.op(
        "DequantizeLinear", net.op("QLinearConv", x, *grid, weights, 0.01, grid[1], *grid), *grid
    )
    report = run(net.output(net.conv(y, 4, 4)), tmp_path, backend)
    assert (report.cpu_ops, report.gpu_share) == (
        ["DequantizeLinear", "QLinearConv", "QuantizeLinear"],
        0.5,
    )


def test_an_attribute_without_a_kernel_is_not_ignored(tmp_path):
    net = Net()
    crop = dict(
        mode="linear", coordinate_transformation_mode="tf_crop_and_resize", extrapolation_value=9.0
    )
    region = np.float32([0, 0, 0.2, 0.4, 1, 1, 1.5, 0.9])
    net.output(net.op("Resize", net.input(1, 2, 5, 5), region, "", [1, 2, 4, 4], **crop))
    report = run(net, tmp_path, "opencl")
    assert (report.cpu_ops, report.gpu_share) == (["Resize"], 0)


def test_a_shape_that_depends_on_the_numbers_is_not_frozen(tmp_path):
    net = Net()
    x = net.conv(net.input(1, 4, 3, 3), 4, 4)
    count = net.op("Shape", net.op("NonZero", net.op("Greater", x, 0.3)))
    run(net.output(net.op("Cast", count, to=onnx.TensorProto.FLOAT)), tmp_path, "opencl")


@pytest.mark.parametrize("kind", ["shufflenet", "ssd", "efficientnet", "vit"])
def test_common_networks_run_wholly_on_our_kernels(tmp_path, backend, kind):
    report = run(getattr(networks, kind)(), tmp_path, backend)
    assert (report.cpu_ops, report.gpu_share) == ([], 1)


def test_a_float16_file_takes_and_gives_float16(tmp_path):
    net = Net()
    proto = net.output(net.conv(net.input(1, 3, 4, 4), 3, 5, name="y")).proto()
    for value in (*proto.graph.input, *proto.graph.output):
        value.type.tensor_type.elem_type = onnx.TensorProto.FLOAT16
    for tensor in proto.graph.initializer:
        tensor.CopyFrom(
            onnx.numpy_helper.from_array(
                onnx.numpy_helper.to_array(tensor).astype("f2"), tensor.name
            )
        )
    onnx.save(proto, tmp_path / "half.onnx")
    with Engine(tmp_path / "half.onnx", backend="gles") as engine:
        (actual,) = engine.run({"in0": net.feed["in0"].astype("f2")}).values()
    assert (actual.dtype, engine.report.gpu_share) == (np.float16, 1)
    assert relative_error(actual.astype("f4"), net.reference()["y"]) < 3e-3

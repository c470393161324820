import onnx
import pytest

from gpu_infer_node import Engine, GpuInferError
from gpu_infer_node.compiler.importer.model import Model
from gpu_infer_node.compiler.reading import read_model
from support.graphs import Net


@pytest.mark.parametrize("keep", [0, 300])
def test_a_cut_off_file_is_named(toys, tmp_path, keep):
    path = tmp_path / "cut.onnx"
    path.write_bytes(toys["detector"].read_bytes()[:keep])
    with pytest.raises(GpuInferError, match=r"cut\.onnx is not a complete ONNX model"):
        read_model(path)


def test_open_sizes_come_from_input_size(toys, tmp_path):
    proto = onnx.load(toys["classifier"])
    for axis in (0, 2, 3):
        proto.graph.input[0].type.tensor_type.shape.dim[axis].dim_param = f"size{axis}"
    onnx.save(proto, path := tmp_path / "open.onnx")
    assert read_model(path, (48, 80)).outline.inputs["in0"].shape == (1, 3, 48, 80)
    with pytest.raises(GpuInferError, match="set input_size"):
        read_model(path)
    with pytest.raises(GpuInferError, match="cannot take input_size"):
        read_model(toys["classifier"], (48,))


@pytest.mark.parametrize(
    ("content", "reason"),
    [
        (b"version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 9\n", "git lfs pull"),
        (b"PK\x03\x04" + bytes(99), "PyTorch"),
        (b"\x1c\0\0\0TFL3" + bytes(99), "TensorFlow Lite"),
        (b"<!DOCTYPE html><html>", "a web page"),
    ],
)
def test_another_kind_of_file_is_named_whatever_it_is_called(tmp_path, content, reason):
    (tmp_path / "best.onnx").write_bytes(content)
    with pytest.raises(GpuInferError, match=reason):
        read_model(tmp_path / "best.onnx")


def test_weights_beside_the_file(toys, tmp_path):
    path, weights = tmp_path / "net.onnx", tmp_path / "net.data"
    onnx.save(
        onnx.load(toys["deep"]),
        path,
        save_as_external_data=True,
        location=weights.name,
        size_threshold=200,
    )
    feed = Model.of(read_model(path)).blank_inputs()
    inside, beside = (
        Model.of(read_model(file)).session().run(feed)["output"] for file in (toys["deep"], path)
    )
    assert (inside == beside).all()
    weights.write_bytes(weights.read_bytes()[:300])
    with pytest.raises(GpuInferError, match=r"unusable|damaged"):
        read_model(path)
    weights.unlink()
    with pytest.raises(GpuInferError, match=r"net\.data, which is missing"):
        read_model(path)


def test_the_size_limits_are_checked_before_reading(toys, tmp_path):
    with (tmp_path / "huge.onnx").open("wb") as file:
        file.truncate(2**32)
    with pytest.raises(GpuInferError, match="over the limit of 2 GiB"):
        read_model(tmp_path / "huge.onnx")
    proto = onnx.load(toys["classifier"])
    proto.graph.input[0].type.tensor_type.shape.dim[2].dim_value = 10**9
    with pytest.raises(GpuInferError, match="over the limit"):
        Model("wide", proto)


def test_a_small_file_that_expands_past_memory_is_refused(tmp_path):
    net = Net()
    huge = net.op("Expand", net.input(1, 1, 1, 1), [1, 4096, 4096, 4096])
    net.output(net.op("ReduceMax", huge)).save(tmp_path / "tensor.onnx")
    proto, make = Net().output("y").proto(), onnx.helper
    proto.graph.input.append(make.make_tensor_value_info("x", onnx.TensorProto.FLOAT, [1]))
    proto.graph.node.append(make.make_node("f40", ["x"], ["y"], domain="own"))
    proto.opset_import.append(make.make_opsetid("own", 1))
    for level in range(1, 41):
        op, domain = (f"f{level - 1}", "own") if level > 1 else ("Relu", "")
        calls = [make.make_node(op, [a], [b], domain=domain) for a, b in ("xm", "my")]
        proto.functions.append(
            make.make_function("own", f"f{level}", "x", "y", calls, proto.opset_import)
        )
    onnx.save(proto, tmp_path / "functions.onnx")
    for name in ("tensor.onnx", "functions.onnx"):
        with pytest.raises(GpuInferError, match=rf"{name}.* the limit of"):
            Engine(tmp_path / name, backend="cpu")

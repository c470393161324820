import onnx
import pytest

from gpu_infer_node import GpuInferError
from gpu_infer_node.graph import Model


@pytest.mark.parametrize("keep", [0, 300])
def test_a_cut_off_file_is_named(toys, tmp_path, keep):
    path = tmp_path / "cut.onnx"
    path.write_bytes(toys["detector"].read_bytes()[:keep])
    with pytest.raises(GpuInferError, match=r"cut\.onnx is not a complete ONNX model"):
        Model.read(path)


def test_open_sizes_come_from_input_size(toys, tmp_path):
    proto = onnx.load(toys["classifier"])
    for axis in (0, 2, 3):
        proto.graph.input[0].type.tensor_type.shape.dim[axis].dim_param = f"size{axis}"
    onnx.save(proto, path := tmp_path / "open.onnx")
    assert Model.read(path, (48, 80)).inputs["in0"].shape == (1, 3, 48, 80)
    with pytest.raises(GpuInferError, match="set input_size"):
        Model.read(path)
    with pytest.raises(GpuInferError, match="cannot take input_size"):
        Model.read(toys["classifier"], (48,))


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
        Model.read(tmp_path / "best.onnx")


def test_weights_beside_the_file(toys, tmp_path):
    path, weights = tmp_path / "net.onnx", tmp_path / "net.data"
    onnx.save(
        onnx.load(toys["deep"]),
        path,
        save_as_external_data=True,
        location=weights.name,
        size_threshold=200,
    )
    feed = Model.read(path).blank_inputs()
    inside, beside = (
        Model.read(file).session().run(feed)["output"] for file in (toys["deep"], path)
    )
    assert (inside == beside).all()
    weights.write_bytes(weights.read_bytes()[:300])
    with pytest.raises(GpuInferError, match=r"unusable|damaged"):
        Model.read(path)
    weights.unlink()
    with pytest.raises(GpuInferError, match=r"net\.data, which is missing"):
        Model.read(path)


def test_the_size_limits_are_checked_before_reading(toys, tmp_path):
    with (tmp_path / "huge.onnx").open("wb") as file:
        file.truncate(2**32)
    with pytest.raises(GpuInferError, match="over the limit of 2 GiB"):
        Model.read(tmp_path / "huge.onnx")
    proto = onnx.load(toys["classifier"])
    proto.graph.input[0].type.tensor_type.shape.dim[2].dim_value = 10**9
    with pytest.raises(GpuInferError, match="over the limit"):
        Model("wide", proto)

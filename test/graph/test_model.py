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
    with pytest.raises(GpuInferError, match="Set input_size"):
        Model.read(path)
    with pytest.raises(GpuInferError, match="cannot take input_size"):
        Model.read(toys["classifier"], (48,))

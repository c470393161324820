import pytest

from gpu_infer_node import GpuInferError
from gpu_infer_node.settings import Settings, boards, resolve

BOARD = "/**:\n  ros__parameters:\n    precision: fp16\n    max_work_group_size: 16\n"


@pytest.mark.parametrize(
    ("name", "typed", "value"),
    [
        ("confidence_threshold", 1, 1.0),
        ("max_detections", "7", 7),
        ("max_detections", 7.0, 7),
        ("backend", "OpenCL", "opencl"),
        ("classes", "person, traffic light", ("person", "traffic light")),
        ("classes", [""], ()),
        ("mean", 0.5, (0.5,)),
        ("enable", "False", False),
    ],
)
def test_what_people_type_is_taken(name, typed, value):
    actual = getattr(Settings().changed({name: typed}), name)
    assert (actual, type(actual)) == (value, type(value))


@pytest.mark.parametrize(
    ("name", "typed", "reason"),
    [
        ("confidence_threshold", float("nan"), "must be a number from 0 to 1, not nan"),
        ("confidence_threshold", True, "must be a number"),
        ("top_k", 2.5, "must be a whole number"),
        ("backend", "vulkan", "must be one of auto, gles, opencl, cpu"),
        ("std", [1, 0, 1], "positive"),
        ("mean", [123.7, 116.3, 103.5], "0.485, not 124"),
        ("presicion", "fp16", "Did you mean 'precision'"),
    ],
)
def test_a_bad_value_is_refused_with_the_reason(name, typed, reason):
    with pytest.raises(GpuInferError, match=reason):
        Settings().changed({name: typed})


def test_the_users_values_lie_over_the_boards(tmp_path):
    path = tmp_path / "my board.yaml"
    own = "detector:\n  ros__parameters:\n    max_work_group_size: 8\n"
    path.write_bytes(("\ufeff" + own + BOARD).replace("\n", "\r\n").encode())
    settings = resolve({"board": path})
    assert (settings.precision, settings.max_work_group_size) == ("fp16", 16)
    settings = resolve({"board": path, "precision": "fp32"}, "detector")
    assert (settings.precision, settings.max_work_group_size) == ("fp32", 8)


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        (BOARD.replace("max_work_group_size", "max_workgroup_size"), "mean 'max_work_group_size'"),
        (BOARD.replace("ros__", "ros_"), "ros__parameters"),
        (BOARD.replace("/**", "detecter"), "names no node"),
        ("precision: fp16\n", "ros__parameters"),
        (BOARD.replace("    precision", "\tprecision"), "line 3"),
        ("", "ros__parameters"),
        (BOARD + BOARD, "comes again in line 5"),
        (BOARD.replace("/**", "/front/detector"), "has a namespace"),
        (BOARD.replace("/**", "classifier").replace("fp16", "fp61"), "precision must be"),
        (BOARD + "    device: 2024-13-45\n", "month"),
    ],
)
def test_a_faulty_board_file_is_explained(tmp_path, text, reason):
    (tmp_path / "board.yaml").write_text(text)
    with pytest.raises(GpuInferError, match=f"(?s)board.yaml: .*{reason}"):
        resolve({"board": tmp_path / "board.yaml"})


def test_auto_follows_the_device_tree(tmp_path, monkeypatch):
    monkeypatch.setattr(boards, "DEVICE_TREE", tmp_path / "compatible")
    assert resolve({}) == Settings(board="none")
    boards.DEVICE_TREE.write_text("pine64,rockpro64\0rockchip,rk3399\0")
    assert resolve({}).max_work_group_size == 128
    assert resolve({"board": "none"}).max_work_group_size == 0


@pytest.mark.parametrize(
    ("gpu", "board"),
    [
        ("V3D 4.2.14.0", "rpi4"),
        ("V3D 7.1.7", "rpi5"),
        ("Mali-T860 (Panfrost)", "rk3399"),
        ("Mali-G52 r1", "rk3566"),
        ("Mali-LODX r0p0", "rk3588"),
        ("PowerVR A-Series AXM-8-256", "powervr-axm"),
        ("PowerVR B-Series BXE-4-32", "visionfive2"),
        ("Adreno (TM) 506", "adreno506"),
        ("FD506", "adreno506"),
        ("Mesa Intel(R) HD Graphics (BYT)", "baytrail"),
        ("NVIDIA Tegra X1 (nvgpu)/integrated", "jetson"),
        ("NVIDIA GeForce RTX 3060/PCIe/SSE2", "desktop"),
        ("Vivante GC7000", "none"),
    ],
)
def test_without_a_device_tree_auto_follows_the_gpus_name(
    gpu, board, tmp_path, monkeypatch, caplog
):
    monkeypatch.setattr(boards, "DEVICE_TREE", tmp_path / "absent")
    with caplog.at_level("INFO", "gpu_infer_node"):
        assert resolve({}, gpu_names=lambda _: [gpu]).board == board
    assert f"Board file: {board}" in caplog.text

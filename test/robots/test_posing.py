"""llvmpipe under each GPU's name, so that its board file and kernels give real results."""

import pytest

from gpu_infer_node.settings import resolve
from gpu_infer_node.settings.boards import shipped_boards
from support.programs import PROGRAMS

GPUS = {
    "adreno506": "FD506",
    "baytrail": "Mesa Intel(R) HD Graphics (BYT)",
    "desktop": "AMD Radeon RX 6600",
    "jetson": "NVIDIA Tegra X1 (nvgpu)/integrated",
    "powervr-axm": "PowerVR A-Series AXM-8-256",
    "rk3399": "Mali-T860 (Panfrost)",
    "rk3566": "Mali-G52 r1 (Panfrost)",
    "rk3588": "Mali-G610 (Panfrost)",
    "rpi4": "V3D 4.2.14.0",
    "rpi5": "V3D 7.1.7.0",
    "visionfive2": "PowerVR B-Series BXE-4-32",
}


@pytest.mark.parametrize("board", shipped_boards())
def test_a_boards_own_defaults_give_the_right_boxes(board, subject, tmp_path):
    report, log = subject.detect(
        PROGRAMS / "gpu_infer",
        force_gl_renderer=GPUS[board],
        MESA_GLES_VERSION_OVERRIDE="3.0" if board == "baytrail" else "3.1",
        LIBGL_ALWAYS_SOFTWARE=1,
        __EGL_VENDOR_LIBRARY_FILENAMES="/usr/share/glvnd/egl_vendor.d/50_mesa.json",
        OCL_ICD_VENDORS=tmp_path,
    )
    assert f"Board file: {board}," in log
    assert (report["backend"], report["device"]) == ("gles", GPUS[board])
    assert report["precision"] == resolve({"board": board}).precision
    assert (report["gpu_share"], report["fallbacks"]) == (1, [])

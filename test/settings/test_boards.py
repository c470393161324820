import pytest

from gpu_infer_node import Detector
from gpu_infer_node.settings import resolve
from gpu_infer_node.settings.boards import shipped_boards
from support import toys as toy


@pytest.mark.parametrize("board", shipped_boards())
def test_each_boards_settings_detect(toys, board):
    preset = resolve({"board": board})
    for backend in preset.backend_order:
        with Detector(toys["detector"], board=board, backend=backend) as detector:
            report = detector.report
            assert (report.backend, report.precision, report.fallbacks) == (
                backend,
                preset.precision,
                [],
            )
            assert [found.box for found in detector(toy.scene(("red", 1, 2)))] == [
                toy.cell_box(1, 2)
            ]

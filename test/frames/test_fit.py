import numpy as np
import pytest

from gpu_infer_node import Frame
from gpu_infer_node.frames import Preprocessing, on_cpu


@pytest.mark.parametrize("fit", ["letterbox", "top_left", "stretch", "crop"])
@pytest.mark.parametrize("size", [(640, 360), (300, 500)])
def test_a_box_in_the_input_leads_back_to_the_cameras_pixels(fit, size):
    picture = np.zeros((size[1], size[0], 3), np.uint8)
    left, top = size[0] // 2 - 60, size[1] // 2 - 20
    picture[top : top + 90, left : left + 100] = 255
    recipe = Preprocessing(200, 160, fit, "linear", "rgb", (0,), (1,), 0.9)
    rows, columns = np.nonzero(on_cpu.to_tensor(Frame.of(picture), recipe)[0, 0] > 0.5)
    seen = np.array([[columns.min(), rows.min(), columns.max() + 1, rows.max() + 1]])
    box = recipe.place(*size).to_frame(seen)[0]
    np.testing.assert_allclose(box, [left, top, left + 100, top + 90], atol=2.5)

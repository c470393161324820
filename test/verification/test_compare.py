import numpy as np
import pytest

from gpu_infer_node.verification.compare import NETWORK, compare


@pytest.fixture
def yolo_output():
    rows = np.random.default_rng(0).uniform(0, 0.02, (1, 500, 9)).astype(np.float32)
    rows[..., :4] *= 30000
    return rows


def test_lost_scores_show_beside_large_boxes(yolo_output, precision):
    wrong = yolo_output.copy()
    wrong[..., 6] = 0
    for layout in ((0, 1, 2), (0, 2, 1)):
        difference = compare(
            wrong.transpose(layout), yolo_output.transpose(layout), NETWORK[precision]
        )
        assert difference.whole < 1e-4
        assert (difference.acceptable, difference.worst_channel) == (False, 6)


@pytest.mark.parametrize("value", [np.nan, np.inf, -np.inf])
def test_one_number_that_is_not_finite_fails(yolo_output, precision, value):
    wrong = yolo_output.copy()
    assert compare(wrong, yolo_output, NETWORK[precision]).acceptable
    wrong[0, 7, 8] = value
    assert not compare(wrong, yolo_output, NETWORK[precision]).acceptable

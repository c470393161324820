import linecache

import numpy as np
import pytest

from gpu_infer_node.backends import Status
from gpu_infer_node.errors import TooLargeError
from support.every_dispatch import copier


def copied(device, numbers, dtype="float32", group=32):
    return copier(device, numbers, dtype, group).trial({})["out"]


def test_more_groups_than_one_axis_holds(device):
    numbers = np.arange(4 * 70001, dtype=np.float32)
    np.testing.assert_array_equal(copied(device, numbers, group=1), numbers)


def test_halves_are_rounded_to_nearest(device):
    numbers = np.random.default_rng(0).uniform(0.1, 100, 4000).astype(np.float32)
    relative = copied(device, numbers, "float16") / numbers - 1
    assert np.abs(relative).max() <= 2**-11
    assert abs(relative.mean()) < 2e-5  # truncation would give -3.5e-4


def test_an_overflowing_half_is_reported_once(device):
    copied(device, np.float32([65504, -65504, 0, 1]), "float16")
    assert device.status() == Status()
    copied(device, np.float32([0, 0, -66000, 1]), "float16")
    assert [device.status(), device.status()] == [Status(overflowed=True), Status()]


def test_an_impossible_allocation_is_an_error(device):
    with pytest.raises(TooLargeError, match=r"limits of|do not fit"):
        device.allocate(2**40, "float32")


def test_preparing_a_kernel_again_keeps_no_generated_source(device):
    numbers = np.zeros(4, np.float32)
    copied(device, numbers)
    before = set(linecache.cache)
    copied(device, numbers)
    assert set(linecache.cache) <= before

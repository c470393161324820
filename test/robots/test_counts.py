"""No kernel becomes costlier on a board unnoticed. `make bench-arm` records new counts."""

import json

import pytest

from bench.arm.__main__ import COUNTS
from bench.arm.boards import BOARDS
from bench.arm.meter import measure
from support.data import needs_data


@needs_data
@pytest.mark.parametrize("board", BOARDS)
def test_no_count_of_yolox_nano_has_grown(board):
    recorded = json.loads(COUNTS.read_text())[f"yolox-nano on {board}"]
    totals = measure("yolox-nano", board).totals
    assert {name: count for name, count in totals.items() if count > recorded[name]} == {}
    assert totals["instructions"] > totals["multiply_adds"] / 4  # no GPU does more in one

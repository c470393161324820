"""The arithmetic of `make bench-arm`, on listings that are small enough to count."""

import pytest

from bench.arm.listings import parse
from bench.arm.loops import times_run

SOURCE = """void main() {
    int span = args[4].x;
    for (int row = 0; row < 3; row++) {
        for (int tap = 0; tap < 1; tap++) {
            if (inside) { continue; }
            for (int s = 0; s < span; s++) { for (int lane = 0; lane < 4; lane++) { } }
        }
    }
}"""
VALHALL = """
}
   MOV.i32 r0, 0x0
   IADD.s32 r1, r0, r0
   TEX_FETCH.slot0 @r4
   FMA.f32 r8, r4, r5, r8
   BRANCHZ.eq r2, offset:-3
   BRANCHZ.eq r3, offset:-5
   ST_CVT.slot1 @r8
SHADER-DB: MESA_SHADER_COMPUTE shader: 7 inst, 1.5 cycles, 2 threads, 2 loops, 3:4 spills:fills
"""


def test_loop_bodies_count_by_their_trips_and_unrolled_loops_once():
    listing = parse("valhall", VALHALL)
    times = times_run(listing, SOURCE, [10])
    assert times.tolist() == [1, 3, 30, 30, 30, 3, 1]
    assert (times @ listing.loads, listing.threads, listing.spills) == (30, 2, 3)


def test_a_listing_that_is_misread_is_refused():
    with pytest.raises(ValueError, match="7 instructions, not 70"):
        parse("valhall", VALHALL.replace("7 inst", "70 inst"))


def test_loops_that_cannot_be_matched_are_refused():
    with pytest.raises(ValueError, match="were compiled as"):
        times_run(parse("valhall", VALHALL), "void main() { }", [])

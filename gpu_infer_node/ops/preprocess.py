"""From a camera's bytes to the network's input, in two passes: across, then down."""

import numpy as np

from ..backends import Kernel
from ..frames import FrameFormat, Preprocessing
from ..frames.encodings import YUV_RANGES
from ..frames.fit import PAD_LEVEL
from ..frames.resampling import FILTERS, Filter
from .layer import LOAD_COST


def preprocess(form: FrameFormat, recipe: Preprocessing) -> tuple[Kernel, Kernel]:
    """The first reads the tensor "raw". The second reads the first's output as "across"."""
    place, resampler = recipe.place(form.width, form.height), FILTERS[recipe.resampling]
    across = _taps(resampler, form.width, place.width, place.left, recipe.width)
    down = _taps(resampler, form.height, place.height, place.top, recipe.height)
    rows, row_of_tap = np.unique(down[..., 0], return_inverse=True)
    down[..., 0] = row_of_tap.reshape(down.shape[:2])
    sizes = np.array(
        [
            [form.width, form.height, form.step, form.chroma_step],
            [across.shape[1], down.shape[1], 0, 0],
            [place.left, place.top, place.left + place.width, place.top + place.height],
        ],
        np.int32,
    )
    first = Kernel(
        "frame_across",
        len(rows) * recipe.width,
        {"raw": "raw", "sizes": sizes, "rows": rows, "taps": across},
        dict(
            columns=recipe.width,
            rounding=resampler.across,
            encoding=form.layout,
            big_endian=form.is_bigendian,
            yuv=YUV_RANGES[recipe.yuv_range],
        ),
        cost=LOAD_COST * across.shape[1] * (10 if form.layout.family == "bayer" else 4),
    )
    second = Kernel(
        "frame_down",
        recipe.height * recipe.width,
        {"across": "across", "sizes": sizes, "taps": down},
        dict(
            columns=recipe.width,
            rounding=resampler.down,
            pad_level=PAD_LEVEL,
            bgr=recipe.channel_order == "bgr",
            gain=recipe.gain.tolist(),
            bias=recipe.bias.tolist(),
        ),
        cost=LOAD_COST * down.shape[1] * 2,
    )
    return first, second


def _taps(resampler: Filter, source: int, resized: int, offset: int, count: int) -> np.ndarray:
    """For each of the input's columns or rows, vectors of (source position, weight, 0, 0)."""
    wanted = np.clip(np.arange(count) - offset, 0, resized - 1)
    positions, weights = resampler.taps(source, resized, wanted)
    table = np.zeros((*positions.shape, 4), np.int32)
    table[..., 0], table[..., 1] = positions, weights
    return table

import struct
import zlib

import cv2
import numpy as np
import pytest

from gpu_infer_node import Frame
from gpu_infer_node.errors import FrameError
from gpu_infer_node.frames import on_cpu
from gpu_infer_node.frames.codecs import decode
from support.cameras import ENCODINGS, GREY, YUV, shoot


@pytest.mark.parametrize("encoding", ENCODINGS)
def test_each_encoding_gives_back_the_colours_that_were_shot(encoding):
    """The GPU is held to this conversion, so this holds both to the cameras' formats."""
    patches = np.uint8([[[200, 30, 90], [10, 220, 60]], [[40, 70, 240], [128, 128, 128]]])
    picture = patches.repeat(8, axis=0).repeat(10, axis=1)
    wanted = cv2.cvtColor(patches, cv2.COLOR_BGR2GRAY)[..., None] if encoding in GREY else patches
    for full_range in (False, True) if encoding in YUV else (False,):
        for big_endian in (False, True):
            frame = shoot(picture, encoding, 5, full_range, big_endian)
            seen = on_cpu.to_bgr(frame, "full" if full_range else "limited")[4::8, 5::10]
            assert np.abs(seen.astype(int) - wanted).max() <= (2 if encoding in YUV else 0)


@pytest.mark.parametrize(
    ("arguments", "reason"),
    [
        ((bytes(11), 2, 2, "rgb8"), "needs 12 bytes, but the frame has 11"),
        ((bytes(23), 4, 4, "nv12"), "needs 24 bytes"),
        ((bytes(99), 4, 2, "rgb8", 11), "needs 12 bytes a row, but step is 11"),
        ((bytes(99), 0, 2, "mono8"), "each side must be 1 to 16384"),
        ((bytes(99), 2**31, 2**31, "mono8"), "each side must be 1 to 16384"),
        ((bytes(99), 2, 2, "mono8", 2**32 - 1), "over the limit"),
        ((bytes(99), 3, 2, "yuyv"), "even width"),
        ((bytes(99), 2, 2, "bayer_rggb8"), "3x3"),
        ((bytes(99), 2, 2, "32FC1"), "is a depth image"),
        ((bytes(99), 2, 2, "rgb16"), "'rgb16' is not supported"),
        ((np.zeros((2, 2, 3), np.float32), 2, 2, "bgr8"), "float32 .* is not 2x2 bgr8"),
        ((np.zeros((2, 2, 4), np.uint8), 2, 2, "bgr8"), "is not 2x2 bgr8 with step 6"),
        (("text", 2, 2, "mono8"), "takes bytes"),
    ],
)
def test_a_malformed_frame_is_refused_with_its_reason(arguments, reason):
    with pytest.raises(FrameError, match=reason):
        Frame(*arguments)


def test_any_frame_that_is_accepted_can_be_read():
    random, accepted = np.random.default_rng(0), 0
    for _ in range(3000):
        width, height, step, size = random.integers((0, 0, 0, 0), (7, 7, 30, 150)).tolist()
        try:
            frame = Frame(bytes(size), width, height, str(random.choice(ENCODINGS)), step)
        except FrameError:
            continue
        accepted += 1
        assert on_cpu.to_bgr(frame).shape == (height, width, 3)
    assert accepted > 300


def test_arrays_in_any_memory_order():
    picture = np.random.default_rng(0).integers(0, 256, (6, 8, 3), np.uint8)
    view = picture[::2, 1:7, ::-1]
    np.testing.assert_array_equal(on_cpu.to_bgr(Frame.of(view)), view)
    for wrong, reason in [(None, "imread gives None"), (picture / 255, "float64")]:
        with pytest.raises(FrameError, match=reason):
            Frame.of(wrong)


def test_compressed_pictures():
    picture = np.random.default_rng(0).integers(0, 256, (16, 24, 3), np.uint8)
    png = cv2.imencode(".png", picture)[1].tobytes()
    np.testing.assert_array_equal(decode(png), picture)
    jpeg = cv2.imencode(".jpg", picture)[1].tobytes()
    for broken in (b"", b"not a picture", png[:100], jpeg[:-150]):
        with pytest.raises(FrameError, match="not a complete"):
            decode(broken)
    header = b"IHDR" + struct.pack(">II", 20000, 2) + png[24:29]
    with pytest.raises(FrameError, match="20000x2"):
        decode(png[:12] + header + struct.pack(">I", zlib.crc32(header)) + png[33:])

import itertools
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from gpu_infer_node import Detector, Frame
from gpu_infer_node.errors import FrameError
from support import toys as toy
from support.cameras import ENCODINGS, GREY, shoot


@pytest.fixture
def detector(toys, backend):
    with Detector(
        toys["detector"], backend=backend, labels=toys["labels"], allow_fallback=False
    ) as it:
        yield it


def submit_together(detector, frames):
    """All are queued before the first begins."""
    queued = threading.Event()
    first = detector.engine.submit(lambda: queued.wait() and frames[0])
    rest = [detector.engine.submit(lambda frame=frame: frame) for frame in frames[1:]]
    queued.set()
    return [first, *rest]


def test_results_never_mix_frames_as_size_and_encoding_change(detector):
    encodings = [encoding for encoding in ENCODINGS if encoding not in GREY]
    frames, wanted = [], []
    for number in range(64):
        label, column, row = toy.LABELS[number % 2], number % 4, number // 4 % 4
        scale, encoding = 2 + number // 3 % 3, encodings[number // 4 % len(encodings)]
        frames.append(shoot(toy.scene((label, column, row), scale=scale), encoding, number // 8))
        wanted.append([(label, pytest.approx(toy.cell_box(column, row, scale)))])
    inferences = [future.result() for future in submit_together(detector, frames)]
    found = [detector.decode(inference, detector.settings) for inference in inferences]
    assert [[(one.label, one.box) for one in results] for results in found] == wanted


def test_a_dropped_frame_is_never_decoded_and_a_bad_one_spares_its_neighbours(detector):
    engine, busy, decoded = detector.engine, threading.Event(), []
    frame = Frame.of(toy.scene(("red", 1, 1)))
    first = engine.submit(lambda: busy.wait() and frame)
    dropped = engine.submit(lambda: decoded.append("dropped"))
    bad = engine.submit(lambda: Frame(b"", 4, 4, "rgb8"))
    last = engine.submit(lambda: frame)
    assert dropped.cancel()
    busy.set()
    assert isinstance(bad.exception(), FrameError)
    assert [len(detector.decode(f.result(), detector.settings)) for f in (first, last)] == [1, 1]
    assert decoded == []


def test_a_frame_too_large_for_the_device_costs_only_that_frame(toys):
    with Detector(
        toys["detector"], backend="gles", max_texture_size=256, allow_fallback=False
    ) as detector:
        with pytest.raises(FrameError, match="do not fit in a texture of 256"):
            detector(toy.scene(scale=16))
        assert len(detector(toy.scene(("red", 0, 0)))) == 1 and detector.report.fallbacks == []


def test_a_buffer_that_its_camera_keeps_overwriting_is_no_fault_of_the_driver(toys, backend):
    picture, done = toy.scene(scale=8), threading.Event()

    def camera():
        for level in itertools.takewhile(lambda _: not done.is_set(), itertools.count()):
            picture.reshape(-1).view("u4")[:] = level * 2654435761 % 2**32
            time.sleep(0.0002)

    with Detector(toys["detector"], backend=backend) as detector, ThreadPoolExecutor() as pool:
        pool.submit(camera)
        try:
            for _ in range(200):
                detector(picture)
        finally:
            done.set()
        assert (detector.report.backend, detector.report.fallbacks) == (backend, [])

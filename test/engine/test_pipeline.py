import threading

import pytest

from gpu_infer_node import Detector, Frame
from gpu_infer_node.backends import gles, opencl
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


def test_the_next_frame_uploads_before_this_one_is_waited_for(detector, backend, monkeypatch):
    device_class = {"gles": gles, "opencl": opencl}[backend].DEVICE_CLASS
    upload, wait, events = device_class.upload, device_class.wait, []

    def uploading(self, *arguments):
        events.append("upload")
        return upload(self, *arguments)

    def waiting(self, seconds=None):
        events.extend(["wait"] if seconds is None else [])
        return wait(self, seconds)

    detector(toy.scene())  # the first frame of a format is checked, and that waits
    monkeypatch.setattr(device_class, "upload", uploading)
    monkeypatch.setattr(device_class, "wait", waiting)
    for future in submit_together(detector, [Frame.of(toy.scene())] * 3):
        future.result()
    assert events == ["upload", "upload", "wait", "upload", "wait", "wait"]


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

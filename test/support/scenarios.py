"""What a user's program does, run in a process that has a misbehaving driver.

Each scenario asserts the right answers itself, and the engine's report is printed for the test.
"""

import json
import logging
import os
import sys
import threading
import time
from dataclasses import asdict
from pathlib import Path
from queue import SimpleQueue
from unittest import mock

import cv2
import numpy as np

from gpu_infer_node import Classifier, Detector, Frame, GpuInferError
from gpu_infer_node.runtime.gpu_runner import GpuRunner

from . import toys
from .cameras import shoot
from .data import assert_same_boxes, expected, photo


def _scene(number, scale=2):
    place = number % 4, number // 4 % 4
    return toys.scene(("red", *place), scale=scale), [toys.cell_box(*place, scale)]


def _is_right(detector, number, scale=2):
    picture, boxes = _scene(number, scale)
    found = detector(picture)
    return [one.box for one in found] == boxes and abs(found[0].score - 0.95) < 0.01


def _strike():
    Path(os.environ["FAULT_TRIGGER"]).touch()


def _heal():
    Path(os.environ["FAULT_TRIGGER"]).unlink()


def frames(detector):
    assert all(_is_right(detector, number) for number in range(3))


def timed_frames(detector):
    frames(detector)
    assert detector.engine.submit(lambda: Frame.of(_scene(0)[0])).result().timing["upload_ms"] > 0


def large_frame(detector):
    assert (
        _is_right(detector, 1, scale=16) and _is_right(detector, 2) and _is_right(detector, 3, 16)
    )


def fault_between_frames(detector):
    frames(detector)
    _strike()
    assert all(_is_right(detector, number) for number in range(3, 8))


def fault_again_and_again(detector):
    for number in range(6):
        _strike()
        assert _is_right(detector, number)


def fault_in_a_stream(detector):
    """It strikes with one frame computing and the next uploading."""
    scenes = [_scene(number) for number in range(8)]

    def source(number):
        if number == 4:
            _strike()
        return Frame.of(scenes[number][0])

    futures = [detector.engine.submit(lambda n=number: source(n)) for number in range(8)]
    found = [detector.decode(future.result(), detector.settings) for future in futures]
    assert [[one.box for one in each] for each in found] == [boxes for _, boxes in scenes]


def fault_with_arrays(detector):
    engine = detector.engine
    feeds = [{"in0": _scene(number, scale=1)[0].transpose(2, 0, 1)[None]} for number in range(3)]
    before = [engine.run(feed)["output"] for feed in feeds]
    _strike()
    for feed, wanted in zip(feeds, before, strict=True):
        np.testing.assert_allclose(engine.run(feed)["output"], wanted, atol=1e-5)


def fault_that_only_an_audit_sees(detector):
    frames(detector)
    _strike()
    deadline, number = time.monotonic() + 120, 0
    while not detector.report.fallbacks:
        assert time.monotonic() < deadline
        noise = np.random.default_rng(number := number + 1).integers(
            0, 256, (128, 128, 3), np.uint8
        )
        detector(noise)
    frames(detector)


def fault_on_bright_frames(detector):
    deadline, black = time.monotonic() + 120, toys.scene()
    detector(black)
    while detector.report.state != "degraded":
        assert time.monotonic() < deadline
        detector(~black)
    frames(detector)


def _until(detector, condition, pause=0.02):
    """Every frame on the way is right."""
    deadline, number = time.monotonic() + 120, 0
    while not condition():
        assert time.monotonic() < deadline and _is_right(detector, number := number + 1)
        time.sleep(pause)


def frames_past_the_first_retry(detector):
    end = time.monotonic() + 6
    _until(detector, lambda: time.monotonic() > end)


def short_reset(detector):
    frames(detector)
    _strike()
    threading.Timer(0.3, _heal).start()
    frames(detector)


def fault_that_passes(detector):
    """It has struck by the first frame, or it strikes after some."""
    frames(detector)
    _strike()
    _until(detector, lambda: detector.report.state == "degraded")
    _heal()
    _until(detector, lambda: detector.report.state == "running")
    frames(detector)


def fault_while_idle(detector):
    frames(detector)
    _strike()
    deadline = time.monotonic() + 120
    while not detector.report.fallbacks:
        assert time.monotonic() < deadline
        time.sleep(0.1)
    frames(detector)


def fault_that_the_probe_sees(detector):
    for number in range(30):
        assert _is_right(detector, number)
    fault_while_idle(detector)


def error_during_recovery(detector):
    frames(detector)
    _strike()
    with mock.patch.object(GpuRunner, "__init__", side_effect=MemoryError):
        frames(detector)
    frames(detector)


def stream_for_the_log(detector):
    """Leaves in the driver's log a line for each result, among the driver's own calls."""
    frames(detector)
    log, frame, results = Path(os.environ["FAULT_LOG"]), Frame.of(_scene(0)[0]), SimpleQueue()
    log.write_text("")

    def deliver(inference):
        with log.open("a", buffering=1) as file:
            file.write("delivered\n")
            time.sleep(0.1)
            file.write("host_free\n")
        results.put(inference)

    for _ in range(8):
        detector.engine.enqueue(lambda: frame, deliver)
    for _ in range(8):
        results.get()


def yolox(detector):
    name, entry = list(expected("yolox-nano")["photos"].items())[1]
    wanted = [(one["class"], one["score"], one["xyxy"]) for one in entry["detections"]]
    assert_same_boxes([(f.class_index, f.score, f.box) for f in detector(photo(name))], wanted, 0.5)


def yolox_4k(detector):
    picture = cv2.resize(photo("000000000785.jpg"), (3840, 2160))
    for encoding in ("rgba8", "nv12"):
        assert detector(shoot(picture, encoding))[0].label == "person"


def classify(classifier):
    name, entry = next(iter(expected(classifier.settings.model)["photos"].items()))
    best, wanted = classifier(photo(name))[0], entry["top5"][0]
    assert best.class_index == wanted["index"] and abs(best.score - wanted["probability"]) < 0.03


if __name__ == "__main__":
    logging.basicConfig(format="%(levelname)s %(message)s")
    logging.getLogger("gpu_infer_node").setLevel(logging.INFO)
    scenario = globals()[sys.argv[1]]
    try:
        with (Classifier if scenario is classify else Detector)(**json.loads(sys.argv[2])) as task:
            scenario(task)
            print(json.dumps(asdict(task.report)))
    except GpuInferError as error:
        sys.exit(f"GpuInferError: {error}")

"""What a user's program does, run in a process that has a misbehaving driver.

Each scenario asserts the right answers itself, and the engine's report is printed for the test.
"""

import json
import logging
import os
import sys
import time
from dataclasses import asdict
from pathlib import Path

import cv2
import numpy as np

from gpu_infer_node import Classifier, Detector, Frame, GpuInferError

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
        noise = np.random.default_rng(number := number + 1).integers(0, 256, (64, 64, 3), np.uint8)
        detector(noise)
    frames(detector)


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

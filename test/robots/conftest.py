import json
from dataclasses import dataclass
from pathlib import Path

import cv2
import pytest

from support import toys as toy
from support.data import DATA, assert_same_boxes, expected
from support.programs import run


@dataclass
class Subject:
    model: str | Path
    picture: Path
    boxes: list

    def detect(self, *command, flags=(), **options):
        """Runs `gpu_infer run` by this command, checks the boxes, and gives its report and log."""
        done = run(
            *command, "run", self.picture, "--model", self.model, "--json", *flags, **options
        )
        report = json.loads(done.stdout)
        (image,) = report["images"]
        found = [(one["class_index"], one["score"], one["box"]) for one in image["results"]]
        assert_same_boxes(found, self.boxes, above=0.5)
        return report, done.stderr


@pytest.fixture
def subject(toys, tmp_path):
    """YOLOX-Nano on a photo, or without the test data a toy."""
    if DATA:
        name, entry = list(expected("yolox-nano")["photos"].items())[1]
        boxes = [(one["class"], one["score"], one["xyxy"]) for one in entry["detections"]]
        return Subject("yolox-nano", DATA / "photos" / name, boxes)
    cv2.imwrite(str(picture := tmp_path / "red.png"), toy.scene(("red", 1, 2)))
    return Subject(toys["deep"], picture, [(0, 0.95, toy.cell_box(1, 2))])

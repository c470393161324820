"""Exported models, and DETR, against their own libraries, with no setting but the thresholds."""

import pytest

from gpu_infer_node import Classifier, Detector
from support.data import DATA, assert_same_boxes, expected, needs_data, photo

pytestmark = needs_data

WITH_A_TAIL = {"yolo26_end2end_320": "TopK", "yolo11_nms_320": "NonMaxSuppression"}
DETECTORS = [
    "real_yolov5n_fp16",
    "yolov5_classic_640_1cls",
    "yolov8_640",
    "yolov8_dynamic",
    "yolo11_384x640_3cls",
    *WITH_A_TAIL,
    "detr-resnet-50",
]


def path(name):
    return name if name == "detr-resnet-50" else DATA / "models" / f"{name}.onnx"


def assert_on_our_kernels(report, backend, tail=None):
    assert (report.backend, report.gpu_share, report.fallbacks) == (backend, 1, [])
    assert tail in report.cpu_ops if tail else report.cpu_ops == []


@pytest.mark.parametrize("name", DETECTORS)
def test_detector(name, backend):
    reference = expected(name)
    thresholds = dict(confidence_threshold=reference["conf"], nms_threshold=reference.get("iou"))
    photos = list(reference["photos"].items())
    with Detector(path(name), backend=backend, **thresholds) as detector:
        # One DETR frame takes seconds on a software GLES driver.
        for file, entry in photos[:1] if "detr" in name and backend == "gles" else photos:
            size = [entry["width"], entry["height"]] * 2
            wanted = [
                (
                    one["class"],
                    one["score"],
                    [min(max(v, 0), s) for v, s in zip(one["xyxy"], size, strict=True)],
                )
                for one in entry["detections"]
            ]
            results = detector(photo(file))
            found = [(one.class_index, one.score, one.box) for one in results]
            assert_same_boxes(
                found, wanted, reference["conf"] + 0.03, min_iou=0.9, score_within=0.03
            )
            if name != "yolov5_classic_640_1cls":  # it has no metadata
                assert all(
                    detector.labels[one["class"]] == one["name"] for one in entry["detections"]
                )
        assert_on_our_kernels(detector.report, backend, WITH_A_TAIL.get(name))


def test_ultralytics_classifier(backend):
    with Classifier(path("yolo11_cls_224"), backend=backend) as classifier:
        for file, entry in expected("yolo11_cls_224")["photos"].items():
            found = [(one.label, one.score) for one in classifier(photo(file))]
            assert found == [
                (one["name"], pytest.approx(one["probability"], abs=1e-3)) for one in entry["top5"]
            ]
        assert_on_our_kernels(classifier.report, backend)

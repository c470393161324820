"""The four named models against their own libraries' results, and against ONNX Runtime."""

import pytest

from gpu_infer_node import Classifier, Detector, Frame, zoo
from gpu_infer_node.backends.cpu import Session
from gpu_infer_node.frames import on_cpu
from gpu_infer_node.verification.compare import NETWORK, compare
from support.cameras import shoot
from support.data import assert_same_boxes, expected, needs_data, photo

pytestmark = needs_data

WAYS = [("cpu", "fp32"), *((b, p) for b in ("opencl", "gles") for p in ("fp32", "fp16"))]


def assert_matches_the_runtime(task, pictures):
    report, model = task.report, zoo.locate(task.settings.model)
    assert report.fallbacks == []
    assert (report.gpu_share == 1 and not report.cpu_ops) or report.backend == "cpu"
    session = Session(model.read_bytes(), model.name)
    for frame in (Frame.of(photo(name)) for name in pictures):
        ((name, wanted),) = session.run({"images": on_cpu.to_tensor(frame, task.recipe)}).items()
        actual = task.engine.infer(frame).outputs.get(name)
        if actual is None:  # only the reduced head was read back
            actual = task.engine.on_device(lambda gpu, name=name: gpu.program.read(name))
        difference = compare(actual, wanted, NETWORK[report.precision])
        if report.precision == "fp32":
            assert difference.whole <= 1e-4 and difference.channel <= 1e-3
        else:
            assert 1e-5 < difference.whole <= 3e-2  # the lower bound shows that halves are used


@pytest.mark.parametrize(("way", "bits"), WAYS)
def test_yolox_nano(way, bits):
    reference = expected("yolox-nano")
    thresholds = dict(confidence_threshold=reference["conf"], nms_threshold=reference["iou"])
    with Detector("yolox-nano", backend=way, precision=bits, **thresholds) as detector:
        assert (detector.report.backend, detector.report.precision) == (way, bits)
        assert_matches_the_runtime(detector, reference["photos"])
        for name, entry in reference["photos"].items():
            found = [(one.class_index, one.score, one.box) for one in detector(photo(name))]
            wanted = [(one["class"], one["score"], one["xyxy"]) for one in entry["detections"]]
            assert_same_boxes(found, wanted, above=0.27 if bits == "fp32" else 0.5)
        skier = photo("000000000785.jpg")[:424]
        for encoding in ("yuyv", "nv12", "bayer_rggb8", "mono16"):
            assert detector(shoot(skier, encoding, padding=24))[0].label == "person"


@pytest.mark.parametrize(("way", "bits"), WAYS)
@pytest.mark.parametrize("model", ["mobilenetv3-small", "resnet18", "resnet50"])
def test_classifier(model, way, bits):
    photos = expected(model)["photos"]
    with Classifier(model, backend=way, precision=bits, top_k=1000) as classifier:
        assert (classifier.report.backend, classifier.report.precision) == (way, bits)
        assert_matches_the_runtime(classifier, list(photos)[:2])
        for name, entry in photos.items():
            found = {one.class_index: one for one in classifier(photo(name))}
            for wanted in entry["top5"]:
                assert found[wanted["index"]].label == wanted["name"]
                assert found[wanted["index"]].score == pytest.approx(
                    wanted["probability"], abs=0.03
                )

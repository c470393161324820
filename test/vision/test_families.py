"""Recognition and decoding, on models that give a table chosen by the test."""

import numpy as np
import onnx
import pytest
from onnxruntime.quantization import QuantType, quantize_dynamic

from gpu_infer_node import Classifier, Detector, GpuInferError
from gpu_infer_node.compiler.reading import read_model
from gpu_infer_node.verification.probe import probe_picture
from gpu_infer_node.vision.families.family import decoding_ops
from support.data import assert_same_boxes
from support.graphs import Net

CELLS = 84  # of the three grids over 64 by 64
PICTURE = np.zeros((128, 128, 3), np.uint8)


@pytest.fixture
def save(tmp_path):
    def save(net, **metadata):
        proto = net.proto()
        onnx.helper.set_model_props(proto, metadata)
        onnx.save(proto, tmp_path / "best.onnx")
        return tmp_path / "best.onnx"

    return save


def giving(*tables, parts=1):
    net = Net()
    zero = net.op("Mul", net.op("ReduceMean", net.input(1, 3, 64, 64), keepdims=0), 0.0)
    for table in tables:
        pieces = [
            net.op("Add", zero, piece) for piece in np.array_split(np.float32(table), parts, 1)
        ]
        net.output(net.op("Concat", *pieces, axis=1))
    return net


def one_box(columns):
    table = np.zeros((1, CELLS, columns))
    table[0, 5, :4], table[0, 5, -1] = (20, 30, 10, 8), 0.9
    return table


def test_one_class_and_names_from_the_metadata(save):
    path = save(giving(one_box(5).transpose(0, 2, 1)), names="{0: 'Gabelstapler \\'groß\\''}")
    with Detector(path, backend="cpu") as detector:
        (found,) = detector(PICTURE)
    assert (found.label, found.box) == ("Gabelstapler 'groß'", (30, 52, 50, 68))


def test_metadata_is_never_evaluated(save, tmp_path):
    names = f"{{0: open({str(tmp_path / 'ran')!r}, 'w')}}"
    with Detector(
        save(giving(one_box(5).transpose(0, 2, 1)), names=names), backend="cpu"
    ) as detector:
        assert detector.labels == ["0"]
    assert not (tmp_path / "ran").exists()


def test_real_ambiguity_lists_the_choices(save):
    path = save(giving(one_box(7)))
    with pytest.raises(GpuInferError, match="set model_type to yolov8 or yolox"):
        Detector(path, backend="cpu")
    with Detector(path, backend="cpu", model_type="yolov8") as detector:
        assert [(found.class_index, found.box) for found in detector(PICTURE)] == [
            (2, (30, 52, 50, 68))
        ]


@pytest.mark.parametrize(
    ("net", "metadata", "named"),
    [
        (lambda: giving(np.zeros((1, 56, CELLS))), {"task": "pose"}, "a pose model"),
        (lambda: giving(np.zeros((1, 20, CELLS))), {"task": "obb"}, "oriented-box model"),
        (lambda: giving(np.zeros((1, 56, CELLS)), parts=3), {}, "pose or oriented-box"),
        (lambda: giving(np.zeros((1, 37, CELLS)), np.zeros((1, 32, 16, 16))), {}, "segmentation"),
        (
            lambda: giving(np.zeros((1, 3 * CELLS, 38)), np.zeros((1, 32, 16, 16))),
            {},
            "segmentation",
        ),
        (lambda: giving(np.zeros((1, 19, 64, 64))), {}, "segmentation"),
        (lambda: giving(np.zeros((1, 77, 9))), {}, "not the output of yolov8, yolov5"),
    ],
)
def test_other_kinds_of_model_are_refused_by_name(save, net, metadata, named):
    with pytest.raises(GpuInferError, match=named):
        Detector(save(net(), **metadata), backend="cpu")


def test_an_input_that_is_no_image(save):
    net = Net()
    with pytest.raises(GpuInferError, match="not one image"):
        Classifier(save(net.output(net.op("Relu", net.input(1, 128)))))


@pytest.mark.parametrize("softmax", [False, True])
@pytest.mark.parametrize("channels_last", [False, True])
def test_any_plain_classifier(save, backend, channels_last, softmax):
    net = Net()
    x = net.input(1, 32, 32, 3) if channels_last else net.input(1, 3, 32, 32)
    logits = net.op("ReduceMean", x, axes=[1, 2] if channels_last else [2, 3], keepdims=0)
    path = save(net.output(net.op("Softmax", logits) if softmax else logits))
    with Classifier(path, backend=backend, mean=0, std=1) as classifier:
        best = classifier(np.full((40, 50, 3), (255, 0, 0), np.uint8))[0]
        assert (classifier.report.backend, classifier.report.cpu_ops) == (backend, [])
    assert (best.class_index, best.score) == (2, pytest.approx(np.e / (np.e + 2), abs=1e-5))


def silu(net, x):
    return net.op("Mul", net.op("Sigmoid", x), x)


def pooled(net, x):
    return net.op("Flatten", net.op("GlobalAveragePool", x))


def linear(net, x, classes=5):
    return net.op("Gemm", pooled(net, silu(net, x)), net.normal(8, classes), net.normal(classes))


def averaged(net, x):
    both = net.op("Add", *(net.op("Softmax", linear(net, x)) for _ in range(2)))
    return net.op("Mul", 0.5, both)


HEADS = {  # each with whether it gives probabilities
    "logits": (linear, False),
    "a gate": (lambda net, x: pooled(net, silu(net, x)), False),
    "a gate and a skip": (lambda net, x: pooled(net, net.op("Add", silu(net, x), x)), False),
    "log": (lambda net, x: net.op("LogSoftmax", linear(net, x)), False),
    "temperature": (lambda net, x: net.op("Softmax", net.op("Mul", linear(net, x), 2.0)), True),
    "sigmoids": (lambda net, x: net.op("Sigmoid", linear(net, x)), True),
    "yes or no": (lambda net, x: net.op("Sigmoid", linear(net, x, 1)), True),
    "averaged": (averaged, True),
}


def quantised(path):
    quantize_dynamic(path, path, weight_type=QuantType.QUInt8)
    return path


@pytest.mark.parametrize("convert", [str, quantised])
@pytest.mark.parametrize("head", HEADS)
def test_a_classifiers_scores_are_probabilities_whatever_its_head(save, head, convert):
    net, (make, is_probabilities) = Net(), HEADS[head]
    net.output(make(net, net.conv(net.input(1, 3, 8, 8), 3, 8)))
    net.feed["in0"][:] = 1
    (wanted,) = (output[0] for output in net.reference().values())
    wanted = wanted if is_probabilities else np.exp(wanted) / np.exp(wanted).sum()
    with Classifier(convert(save(net)), backend="cpu", mean=0, std=1, top_k=8) as classifier:
        scores = {one.class_index: one.score for one in classifier(PICTURE + 255)}
    assert scores == pytest.approx(dict(enumerate(wanted)), abs=0.02)


def test_quantising_adds_nothing_that_looks_like_decoding(save):
    net = Net()
    x = silu(net, net.conv(net.input(1, 3, 8, 8), 3, 8))
    path = quantised(save(net.output(net.op("Exp", net.conv(x, 8, 8, bias=False)))))
    assert decoding_ops(read_model(path).outline) == {"Exp"}


def tiny_yolov2():
    """The ONNX model zoo's layers, a quarter as wide."""
    net = Net(opset=9)
    x, inputs = net.op("Mul", net.input(1, 3, 416, 416), 1 / 255), 3
    for place, outputs in enumerate([4, 8, 16, 32, 64, 128, 256, 256]):
        x = net.conv(x, inputs, outputs, (3, 3), bias=False, auto_pad="SAME_UPPER")
        spread = np.full(outputs, 0.6, np.float32)
        x = net.op(
            "BatchNormalization",
            x,
            spread / 0.6,
            net.normal(outputs, scale=0.1),
            spread * 0,
            spread,
        )
        x, inputs = net.op("LeakyRelu", x, alpha=0.1), outputs
        if place < 6:
            stride = 2 if place < 5 else 1
            x = net.op(
                "MaxPool", x, kernel_shape=[2, 2], strides=[stride] * 2, auto_pad="SAME_UPPER"
            )
    return net.output(net.conv(x, 256, 125, name="grid"))


def test_tiny_yolov2_against_darknets_region_formulas(save, backend):
    net, picture = tiny_yolov2(), probe_picture(416, 416)
    net.feed["in0"] = np.float32(picture[None, ..., ::-1].transpose(0, 3, 1, 2))
    grid, wanted = net.reference()["grid"][0].astype(float), []
    anchors = [(1.08, 1.19), (3.42, 4.41), (6.63, 11.38), (9.42, 5.11), (16.62, 10.52)]
    for anchor, row, column in np.ndindex(5, 13, 13):
        x, y, w, h, objectness, *logits = grid[25 * anchor : 25 * anchor + 25, row, column]
        centre = 32 * (np.array([column, row]) + 1 / (1 + np.exp([-x, -y])))
        half = 16 * np.exp([w, h]) * anchors[anchor]
        score = np.exp(max(logits)) / np.exp(logits).sum() / (1 + np.exp(-objectness))
        wanted.append(
            (np.argmax(logits), score, np.clip([*(centre - half), *(centre + half)], 0, 416))
        )
    threshold = sorted(score for _, score, _ in wanted)[-40]
    with Detector(
        save(net), backend=backend, confidence_threshold=threshold, nms_threshold=1
    ) as detector:
        found = [(one.class_index, one.score, one.box) for one in detector(picture)]
        assert (detector.report.gpu_share, detector.report.cpu_ops, detector.labels[0]) == (
            1,
            [],
            "aeroplane",
        )
    assert_same_boxes(found, wanted, threshold + 1e-3, min_iou=0.999, score_within=1e-4)

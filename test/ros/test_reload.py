"""Settings that need a new engine, changed while frames flow."""

import os

import pytest
from diagnostic_msgs.msg import DiagnosticStatus
from vision_msgs.msg import Detection2DArray, LabelInfo, VisionInfo

from support import toys as toy
from support.ros import LATCHED, classes_in, image_message, values

RED = toy.scene(("red", 1, 2))


@pytest.fixture
def see(robot):
    camera, results = robot.camera(), robot.listen("detections", Detection2DArray)
    return lambda picture=RED: classes_in(robot.answer(camera, image_message(picture), results))


def running(robot, key, value):
    return robot.diagnostic("engine", lambda status: values(status).get(key) == str(value))


def test_the_old_engine_publishes_until_the_new_one_is_ready(
    robot, start_toy, toys, tmp_path, backend
):
    process = start_toy(backend=backend)
    camera, results = robot.camera(), robot.listen("detections", Detection2DArray)
    labels, infos = (
        robot.listen("label_info", LabelInfo, LATCHED),
        robot.listen("vision_info", VisionInfo, LATCHED),
    )

    def film():
        camera.publish(image_message(RED))

    robot.until(lambda: results, film)
    os.mkfifo(slow := tmp_path / "slow.txt")  # the build waits for the test to write it
    assert robot.set_together(model=str(toys["deep"]), labels=str(slow)).successful
    status = robot.diagnostic("engine", lambda status: "Loading" in status.message, film)
    assert values(status)["model"] == str(toys["detector"])
    assert robot.set("classes", ["rouge"]).successful  # one of the new model's
    before = len(results)
    robot.until(lambda: len(results) > before + 5, film)
    slow.write_text("rouge\nvert\nbleu\n")
    robot.until(lambda: sum(classes_in(r) == ["rouge"] for r in results) > 5, film, period=0.005)
    seen = [name for result in results for name in classes_in(result)]
    assert seen == sorted(seen) and len(seen) == len(results)  # every red before every rouge
    robot.until(lambda: len(labels) == len(infos) == 2)
    assert [info.class_map[0].class_name for info in labels] == ["red", "rouge"]
    assert [info.method for info in infos] == [str(toys["detector"]), str(toys["deep"])]
    assert process.log().count("Loading") == 2


def test_backend_precision_caps_and_preprocessing_change(robot, start_toy, bad, see):
    start_toy(environment=bad.environment())
    assert see() == ["red"]
    for name, value in [("backend", "cpu"), ("backend", "gles"), ("precision", "fp16")]:
        assert robot.set(name, value).successful
        assert running(robot, name, value).level == DiagnosticStatus.OK and see() == ["red"]
    assert robot.set_together(max_work_group_size=3, channel_order="rgb").successful
    robot.until(lambda: see() == ["blue"])
    assert bad.calls("dispatch")[-1][0] == 3


def test_a_failed_reload_keeps_the_engine_and_restores_the_parameter(
    robot, start_toy, toys, tmp_path, see
):
    process = start_toy()
    assert see() == ["red"]
    (broken := tmp_path / "broken.onnx").write_bytes(toys["deep"].read_bytes()[:300])
    for wishes, reason in [
        (dict(model=str(broken), precision="fp16"), "not a complete ONNX model"),
        (dict(model=str(toys["deep"]), classes=["gren"]), "Did you mean 'green'"),
        (dict(max_texture_size=8, backend="gles", allow_fallback=False), "do not fit"),
    ]:
        before = {name: robot.get(name) for name in wishes}
        assert robot.set_together(**wishes).successful
        status = robot.diagnostic("engine", lambda status, reason=reason: reason in status.message)
        assert status.level == DiagnosticStatus.WARN and "Could not change" in status.message
        assert {name: robot.get(name) for name in wishes} == before
        assert reason in process.log() and see() == ["red"]
    assert robot.set("precision", "fp16").successful
    assert running(robot, "precision", "fp16").level == DiagnosticStatus.OK


def test_a_newer_wish_replaces_a_build_under_way(robot, start_toy, toys, tmp_path, see):
    start_toy()
    assert see() == ["red"]
    os.mkfifo(slow := tmp_path / "slow.txt")
    assert robot.set("labels", str(slow)).successful
    robot.diagnostic("engine", lambda status: "Loading" in status.message)
    assert robot.set_together(labels=str(toys["labels"]), precision="fp16").successful
    slow.write_text("rouge\nvert\nbleu\n")
    running(robot, "precision", "fp16")
    assert see() == ["red"]

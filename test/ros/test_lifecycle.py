import os
import signal
import sys

import pytest
from vision_msgs.msg import Detection2DArray

from support import toys as toy
from support.data import CHECKOUT
from support.ros import image_message

RED = toy.scene(("red", 1, 2))


def test_a_manager_drives_every_transition(robot, start_toy, toys, backend, bad, tmp_path):
    counted = bad.environment(FAULT_CENSUS=(census := tmp_path / "census"))
    process = start_toy(
        backend=backend, autostart="false", model="absent.onnx", environment=counted
    )
    camera, results = robot.camera(), robot.listen("detections", Detection2DArray)
    assert not robot.transition("configure")
    assert "absent.onnx" in robot.diagnostic("engine", lambda s: "neither" in s.message).message
    assert "'absent.onnx' is neither" in process.log()
    assert robot.state() == "unconfigured" and not robot.transition("activate")
    assert robot.set("model", str(toys["detector"])).successful
    for last in ("cleanup", "cleanup", "shutdown"):
        assert robot.transition("configure") and robot.transition("activate")
        assert len(robot.answer(camera, image_message(RED), results).detections) == 1
        assert robot.transition("deactivate")
        robot.until(lambda: camera.get_subscription_count() == 0)
        assert int(census.read_text()) > 10
        assert robot.transition(last) and int(census.read_text()) == 0
    assert robot.state() == "finalized" and not robot.transition("configure")
    assert process.poll() is None and int(census.read_text()) == 0


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_while_frames_flow_exits_cleanly(robot, start_toy, backend, stop):
    process = start_toy(backend=backend)
    camera, results = robot.camera(), robot.listen("detections", Detection2DArray)
    robot.until(lambda: len(results) > 3, lambda: camera.publish(image_message(RED)), period=0.005)
    process.send_signal(stop)
    assert process.wait(60) == 0


def test_it_answers_and_exits_while_the_model_is_still_loading(robot, start_toy, tmp_path):
    os.mkfifo(labels := tmp_path / "labels.txt")  # reading it blocks for as long as the test likes
    process = start_toy(labels=labels)
    assert "Loading" in robot.diagnostic("engine").message
    assert robot.set("max_detections", 5).successful and robot.state() == "unconfigured"
    assert "until the model has loaded" in robot.set("classes", "rde").reason
    process.send_signal(signal.SIGINT)
    process.send_signal(signal.SIGINT)
    assert process.wait(60) == 0


def test_a_model_that_fails_slowly_at_autostart_ends_the_process(robot, start_toy, tmp_path):
    os.mkfifo(labels := tmp_path / "labels.txt")
    current_rclpy = sys.executable, "-m", "support.current_rclpy"
    path = os.pathsep.join(filter(None, [str(CHECKOUT / "test"), os.environ.get("PYTHONPATH")]))
    process = start_toy(labels=labels, under=current_rclpy, environment={"PYTHONPATH": path})
    assert "Loading" in robot.diagnostic("engine").message
    labels.write_text("too few")
    assert process.wait(60) == 1 and "The model did not load" in process.log()


def test_ctrl_c_while_the_compiler_runs_exits_cleanly_and_is_no_crash(
    robot, start_toy, cache, tmp_path
):
    process = start_toy(environment={"POCL_CACHE_DIR": tmp_path / "empty"})
    robot.until(lambda: list(tmp_path.glob("empty/*/*")), period=0.005)
    process.send_signal(signal.SIGINT)
    assert process.wait(60) == 0 and "Subscribed" not in process.log()
    assert list(cache.glob("loading/*")) == []

"""Cameras that are faster than the GPU. The driver sleeps, so the machine's speed plays no part."""

from statistics import median

import pytest
from diagnostic_msgs.msg import DiagnosticArray
from sensor_msgs.msg import Image
from std_srvs.srv import Trigger
from vision_msgs.msg import Detection2DArray, LabelInfo

from support import toys as toy
from support.cameras import shoot
from support.ros import LATCHED, classes_in, image_message, values

PERIOD = 0.02


@pytest.fixture
def slow_gpu(bad):
    return bad.environment("slow", "frame_down")


def ticks(robot, count=2):
    return [robot.diagnostic("engine") for _ in range(count)]


def test_results_stay_fresh_and_every_frame_is_accounted_for(robot, start_toy, slow_gpu, backend):
    start_toy(backend=backend, environment=slow_gpu, audit_period=0)
    camera, results = robot.camera(), robot.listen("detections", Detection2DArray)
    timings, picture = robot.listen("timing", DiagnosticArray), toy.scene(("red", 1, 2))

    def film():
        camera.publish(image_message(picture))

    robot.until(lambda: len(timings) >= 6, film, PERIOD)
    assert robot.set("max_detections", 5).successful
    robot.until(lambda: len(timings) >= 14, film, PERIOD)
    times = [values(timing.status[0]) for timing in timings[3:]]
    age, frame = (median(float(t[key]) for t in times) for key in ("total_ms", "inference_ms"))
    assert age < 1.5 * frame + 1000 * PERIOD

    counts = values(robot.diagnostic("input", lambda status: "no frames arrive" in status.message))
    received, processed, dropped = (
        int(counts[key]) for key in ("received", "processed", "dropped")
    )
    assert dropped > processed == len(results) and received == processed + dropped
    stamps = [result.header.stamp.sec for result in results]
    assert stamps == sorted(set(stamps))
    ticks(robot)
    assert len(results) == processed


def test_cameras_share_one_model_evenly_whatever_their_rates(robot, start_toy, slow_gpu):
    process = start_toy(cameras="[front, rear, roof]", environment=slow_gpu)
    scenes = {
        "front": shoot(toy.scene(("red", 1, 2), scale=3), "yuyv"),
        "rear": shoot(toy.scene(("green", 0, 3)), "nv12"),
    }
    cameras = {name: robot.camera(f"{name}/image_raw") for name in scenes}
    results = {name: robot.listen(f"{name}/detections", Detection2DArray) for name in scenes}

    def film(names=("front", "front", "rear", "front", "front")):
        for name in names:
            cameras[name].publish(image_message(scenes[name], name))

    robot.until(lambda: all(results.values()), film, 3 * PERIOD)
    before = {name: len(heard) for name, heard in results.items()}
    robot.until(lambda: len(results["front"]) >= before["front"] + 6, film, 3 * PERIOD)
    assert 5 <= len(results["rear"]) - before["rear"] <= 7
    for name, label, width in (("front", "red", 48), ("rear", "green", 32)):
        seen = {
            (r.header.frame_id, *classes_in(r), r.detections[0].bbox.size_x) for r in results[name]
        }
        assert seen == {(name, label, width)}
    assert "no publisher" in robot.diagnostic("input roof").message
    assert values(robot.diagnostic("input rear"))["topic"] == f"{robot.namespace}/rear/image_raw"
    labels = robot.listen("rear/label_info", LabelInfo, LATCHED)
    robot.until(lambda: labels)
    assert process.log().count("Loading") == 1

    assert robot.set("enable", False).successful
    ticks(robot, 3)
    before = [len(heard) for heard in results.values()]
    assert robot.call("trigger", Trigger).success
    cameras["rear"].publish(Image())  # a bad frame does not use it up
    for _ in range(3):
        robot.diagnostic("engine", meanwhile=film)
    assert [len(heard) - 1 for heard in results.values()] == before

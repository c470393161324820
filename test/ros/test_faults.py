"""The nodes on misbehaving drivers."""

from diagnostic_msgs.msg import DiagnosticStatus
from vision_msgs.msg import Detection2DArray

from support import toys as toy
from support.ros import image_message, values

RED = toy.scene(("red", 1, 2))


def test_leaving_the_gpu_mid_run_is_a_warning_and_results_go_on(robot, start_toy, bad):
    process = start_toy(environment=bad.environment("device_gone", later=True))
    camera, results = robot.camera(), robot.listen("detections", Detection2DArray)
    robot.answer(camera, image_message(toy.scene()), results)
    bad.trigger.touch()
    assert len(robot.answer(camera, image_message(RED), results).detections) == 1
    status = robot.diagnostic("engine", lambda status: values(status)["backend"] == "cpu")
    assert status.level == DiagnosticStatus.WARN and "Moved to cpu" in status.message
    assert "Moved to cpu" in process.log()


def test_the_executor_answers_while_the_gpu_is_stuck_and_then_the_node_exits(
    robot, start_toy, bad, backend
):
    fault = {"gles": "hang", "opencl": "hang_reading"}[backend]
    process = start_toy(
        backend=backend, hang_timeout=10, environment=bad.environment(fault, later=True)
    )
    camera, results = robot.camera(), robot.listen("detections", Detection2DArray)
    robot.answer(camera, image_message(RED), results)
    bad.trigger.touch()
    before = int(values(robot.diagnostic("input"))["dropped"])
    robot.diagnostic(
        "input",
        lambda s: int(values(s)["dropped"]) > before + 5,
        lambda: camera.publish(image_message(RED)),
    )
    assert robot.set("max_detections", 3).successful
    assert process.wait(120) == 1 and "The GPU hangs" in process.log()


def test_a_stall_shows_and_frames_reach_the_engine_that_replaces_it(robot, start_toy, bad):
    start_toy(backend="gles", hang_timeout=600, environment=bad.environment("hang", later=True))
    camera, results = robot.camera(), robot.listen("detections", Detection2DArray)
    robot.answer(camera, image_message(RED), results)
    bad.trigger.touch()
    status = robot.diagnostic(
        "engine", lambda s: "Stalled" in s.message, lambda: camera.publish(image_message(RED))
    )
    assert status.level == DiagnosticStatus.WARN
    assert robot.set("backend", "cpu").successful
    robot.diagnostic("engine", lambda status: values(status)["backend"] == "cpu")
    assert len(robot.answer(camera, image_message(RED), results).detections) == 1
    robot.diagnostic("engine", lambda status: status.level == DiagnosticStatus.OK)


def test_diagnostics_follow_a_fault_there_and_back(robot, start_toy, bad, toys):
    fault = bad.environment("idle_kernel slow", "depthwise_blocked", later=True)
    start_toy(model=toys["deep"], environment=fault)
    camera, results = robot.camera(), robot.listen("detections", Detection2DArray)
    robot.answer(camera, image_message(RED), results)
    bad.trigger.touch()
    camera.publish(image_message(RED))
    for state in ("recovering", "degraded"):
        status = robot.diagnostic("engine", lambda s, state=state: values(s)["state"] == state)
        assert status.level == DiagnosticStatus.WARN and state in status.message.lower()
    bad.trigger.unlink()
    status = robot.diagnostic("engine", lambda status: values(status)["state"] == "running")
    assert status.level == DiagnosticStatus.OK

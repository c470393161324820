import time

import yaml
from rcl_interfaces.msg import ParameterType
from rcl_interfaces.srv import DescribeParameters, ListParameters
from std_srvs.srv import Trigger
from vision_msgs.msg import Detection2DArray

from support import toys as toy
from support.data import CHECKOUT
from support.ros import image_message, values

THREE = toy.scene(("blue", 0, 0), ("red", 2, 1), ("green", 3, 3))


def test_live_changes_reach_the_next_result(robot, start_toy):
    start_toy()
    camera, results = robot.camera(), robot.listen("detections", Detection2DArray)
    for name, value, wanted in [
        ("nms_threshold", 0.5, "red green blue"),
        ("confidence_threshold", 0.8, "red green"),
        ("confidence_threshold", 1, ""),
        ("confidence_threshold", 0.3, "red green blue"),
        ("classes", ["blue", "green"], "green blue"),
        ("classes", "blue", "blue"),
        ("classes", [], "red green blue"),
        ("max_detections", 1, "red"),
    ]:
        assert robot.set(name, value).successful
        found = robot.answer(camera, image_message(THREE), results).detections
        assert " ".join(one.results[0].hypothesis.class_id for one in found) == wanted


def test_a_bad_value_is_refused_with_the_reason(robot, start_toy):
    start_toy()
    robot.until(lambda: robot.state() == "active")
    for name, value, reason in [
        ("confidence_threshold", 1.5, "from 0 to 1"),
        ("confidence_threshold", 2, "from 0 to 1"),
        ("confidence_threshold", float("nan"), "nan"),
        ("max_detections", "many", "whole number"),
        ("classes", ["gren"], "Did you mean 'green'"),
        ("enable", 3, "true or false"),
        ("board", "rpi4", "read-only"),
        ("cameras", ["front"], "read-only"),
        ("backend", "opencv", "Did you mean 'opencl'"),
        ("model", "yolox-nanoo", "Did you mean 'yolox-nano'"),
        ("model", "resnet18", "is a classifier"),
        ("model_type", "yolov99", "must be one of"),
        ("labels", "absent.txt", "does not exist"),
        ("max_detections", None, "whole number"),
    ]:
        before, result = robot.get(name), robot.set(name, value)
        assert not result.successful and reason in result.reason
        assert robot.get(name) == before


def test_enable_trigger_and_max_rate(robot, start_toy):
    start_toy(enable="false")
    camera, results = robot.camera(), robot.listen("detections", Detection2DArray)

    def film():
        camera.publish(image_message(THREE))

    def counts_once(skipped):
        return values(
            robot.diagnostic("input", lambda s: int(values(s)["skipped"]) >= skipped, film)
        )

    assert counts_once(skipped=3)["processed"] == "0"
    assert robot.call("trigger", Trigger).success
    robot.until(lambda: results, film)
    skipped = int(counts_once(skipped=0)["skipped"])
    assert counts_once(skipped + 5)["processed"] == "1"

    assert robot.set("max_rate", 2).successful
    started = time.monotonic()
    assert robot.set("enable", True).successful
    robot.until(lambda: len(results) >= 6, film, period=0.02)
    assert time.monotonic() - started >= 1.5  # five turns, the first up to half a period early


def test_a_params_file_lies_over_the_board_file(robot, start_toy, tmp_path):
    (tmp_path / "p.yaml").write_text("/**:\n  ros__parameters:\n    max_work_group_size: 16\n")
    start_toy("--params-file", tmp_path / "p.yaml", board="rk3399")
    assert (robot.get("precision"), robot.get("max_work_group_size")) == ("fp16", 16)
    robot.diagnostic("engine", lambda status: values(status).get("precision") == "fp16")


def test_a_bad_setting_at_the_start_ends_the_node_with_the_reason(start_toy):
    for parameters, reason in [
        ({"precision": "int8"}, "must be one of fp32, fp16"),
        ({"confidence_threshold": 7.0}, "must be a number from 0 to 1"),
        ({"cameras": "[front, front]"}, "different names"),
        ({"cameras": "[front left]"}, "valid in a topic"),
        ({"mean": "[0, 0.5, 0.5]"}, "ROS refuses the arguments"),
        ({"model": "absent.onnx"}, "is neither a file nor"),
    ]:
        process = start_toy(**parameters)
        assert process.wait(60) == 1 and reason in process.log()


def test_descriptors_keep_the_type_and_range_that_a_slider_needs(robot, start_toy):
    start_toy(nms_threshold=1)
    robot.until(lambda: robot.state() == "active")
    assert robot.set("confidence_threshold", 1).successful
    assert not robot.set("confidence_threshold", "high").successful
    assert robot.set("max_detections", 7.0).successful
    names = ["confidence_threshold", "nms_threshold", "max_detections", "precision"]
    assert [repr(robot.get(name)) for name in names] == ["1.0", "1.0", "7", "'fp32'"]
    request = DescribeParameters.Request(names=names)
    *shares, count, choice = robot.call(
        "describe_parameters", DescribeParameters, request
    ).descriptors
    for share in shares:
        (ends,) = share.floating_point_range
        assert (share.type, ends.from_value, ends.to_value) == (
            ParameterType.PARAMETER_DOUBLE,
            0,
            1,
        )
    assert (count.type, count.integer_range[0].from_value) == (ParameterType.PARAMETER_INTEGER, 1)
    assert choice.additional_constraints == "one of fp32, fp16"


def test_a_dump_loads_into_the_running_node_and_into_a_new_one(robot, start_toy, tmp_path):
    def dump():
        names = robot.call("list_parameters", ListParameters).result.names
        return {name: robot.get(name) for name in sorted(names)}

    first = start_toy(classes="[red]", mean="[0.0, 0.0, 0.0]", input_size=64, max_rate=9)
    robot.until(lambda: robot.state() == "active")
    saved = dump()
    assert robot.set("classes", "blue").successful
    refused = [name for name, value in saved.items() if not robot.set(name, value).successful]
    assert set(refused) <= {"start_type_description_service"} and dump() == saved  # rclpy's own
    assert first.log().count("Loading") == 1
    first.terminate()
    first.wait()
    (file := tmp_path / "dump.yaml").write_text(yaml.dump({"/**": {"ros__parameters": saved}}))
    second = robot.start("detector", "--params-file", file)
    robot.until(lambda: "Subscribed" in second.log())
    robot.reconnect()
    assert dump() == saved


def test_a_dump_from_the_first_release_opens_whole(robot, toys, tmp_path):
    dump = yaml.safe_load((CHECKOUT / "test/stored/0.1.0/param_dump.yaml").read_text())["/detector"]
    dump["ros__parameters"] |= dict(model=str(toys["detector"]), labels=str(toys["labels"]))
    (file := tmp_path / "dump.yaml").write_text(yaml.dump({"/**": dump}))
    robot.start("detector", "--params-file", file)
    robot.until(lambda: robot.state() == "active")
    assert {name: robot.get(name) for name in dump["ros__parameters"]} == dump["ros__parameters"]

import shutil
import sys

import cv2
import pytest
from vision_msgs.msg import Classification, Detection2DArray

from support import toys as toy

pytest.importorskip("launch_ros", reason="launch_ros is not installed")

RESULTS = {
    "detector": ("detections", Detection2DArray),
    "classifier": ("classification", Classification),
}


@pytest.mark.parametrize("task", RESULTS)
def test_arguments_lie_over_params_file_over_board(robot, toys, tmp_path, task, monkeypatch):
    monkeypatch.setenv("AMENT_PREFIX_PATH", sys.prefix, prepend=":")
    cv2.imwrite(str(source := tmp_path / "red: 1.png"), toy.scene(("red", 1, 2)))
    (file := tmp_path / "p.yaml").write_text(
        "/**:\n  ros__parameters:\n    max_work_group_size: 16\n"
        f"/**/{task}:\n  ros__parameters:\n    backend: cpu\n"
    )
    arguments = dict(model=toys[task], board="rk3399", backend="opencl", params_file=file)
    arguments |= dict(source=source, namespace=robot.namespace, image_topic="front/image")
    pairs = [f"{name}:={value}" for name, value in arguments.items()]
    robot.name = task
    robot.spawn(shutil.which("ros2"), "launch", "-n", "gpu_infer", f"{task}.launch.py", *pairs)
    results = robot.listen(*RESULTS[task])
    robot.until(lambda: results)
    settled = [robot.get(name) for name in ("precision", "max_work_group_size", "backend")]
    assert settled == ["fp16", 16, "opencl"]

import os
from importlib.util import find_spec

import pytest

_MISSING = [name for name in ("rclpy", "vision_msgs") if not find_spec(name)]


class _Skipped(pytest.Module):
    def collect(self):
        pytest.skip(f"ROS 2 is not here: no {' or '.join(_MISSING)}")


def pytest_pycollect_makemodule(module_path, parent):
    return _Skipped.from_parent(parent, path=module_path) if _MISSING else None


@pytest.fixture(scope="session")
def ros():
    import rclpy
    from rclpy.signals import SignalHandlerOptions

    os.environ["ROS_DOMAIN_ID"] = str(20 + os.getpid() % 80)
    rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
    yield
    rclpy.shutdown()


@pytest.fixture
def robot(ros, tmp_path):
    from support.ros import Robot

    robot = Robot(tmp_path)
    yield robot
    robot.close()


@pytest.fixture
def start_toy(robot, toys):
    def start(*arguments, task="detector", **parameters):
        defaults = dict(model=toys[task], labels=toys["labels"], backend="opencl")
        return robot.start(task, *arguments, **defaults | parameters)

    return start

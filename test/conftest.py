import os
from pathlib import Path

import pytest

from support.data import DATA

os.environ["ORT_DISABLE_TELEMETRY"] = "1"
os.environ["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "LOCALHOST"
os.environ["ROS_PYTHON_CHECK_FIELDS"] = "1"
if DATA:
    os.environ["GPU_INFER_MODELS"] = str(DATA / "models")


@pytest.fixture(params=["opencl", "gles"], scope="session")
def backend(request):
    return request.param


@pytest.fixture(params=["fp32", "fp16"])
def precision(request):
    return request.param


@pytest.fixture
def device(backend):
    """The backend's best device: a hardware GPU where there is one."""
    from gpu_infer_node.backends import devices, open_device

    opened = open_device(devices(backend)[0])
    yield opened
    opened.close()


@pytest.fixture(scope="session")
def toys(tmp_path_factory) -> dict[str, Path]:
    from support import toys

    return toys.build(tmp_path_factory.mktemp("toys"))

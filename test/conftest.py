import os
import shutil
from pathlib import Path

import pytest

from gpu_infer_node.paths import cache_folder
from support.data import CHECKOUT, DATA

os.environ["ORT_DISABLE_TELEMETRY"] = "1"
os.environ["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "LOCALHOST"
os.environ["ROS_PYTHON_CHECK_FIELDS"] = "1"
# PoCL would compile each kernel once for its binary, and again for each size of work group.
os.environ["POCL_WORK_GROUP_SPECIALIZATION"] = "0"
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # hundreds of processes import the package
if DATA:
    os.environ["GPU_INFER_MODELS"] = str(DATA / "models")


@pytest.fixture(autouse=True)
def cache(tmp_path_factory, monkeypatch):
    """No test sees what another remembered. Downloaded models are shared."""
    monkeypatch.delenv("GPU_INFER_CACHE", raising=False)
    models, folder = cache_folder() / "models", tmp_path_factory.mktemp("cache")
    models.mkdir(parents=True, exist_ok=True)
    (folder / "models").symlink_to(models)
    monkeypatch.setenv("GPU_INFER_CACHE", str(folder))
    return folder


@pytest.fixture(params=["opencl", "gles"], scope="session")
def backend(request):
    return request.param


@pytest.fixture(params=["fp32", "fp16"])
def precision(request):
    return request.param


@pytest.fixture
def device(backend):
    """The backend's best device: a hardware GPU where there is one."""
    from gpu_infer_node.backends import open_device, survey

    opened = open_device(survey(backend).devices[0])
    yield opened
    opened.close()


@pytest.fixture
def source(tmp_path):
    """A copy of the checkout, in a workspace."""
    left_out = shutil.ignore_patterns(".*", "build", "install", "*.egg-info", "demo_output")
    return shutil.copytree(CHECKOUT, tmp_path / "src" / "gpu_infer", ignore=left_out)


@pytest.fixture(scope="session")
def toys(tmp_path_factory) -> dict[str, Path]:
    from support import toys

    return toys.build(tmp_path_factory.mktemp("toys"))


@pytest.fixture(scope="session")
def built_drivers(tmp_path_factory):
    from support import bad_drivers

    return bad_drivers.build(tmp_path_factory.mktemp("drivers"))


@pytest.fixture
def bad(built_drivers, tmp_path, toys):
    from support import bad_drivers

    return bad_drivers.BadDrivers(built_drivers, tmp_path, toys)

import sys

from support.data import CHECKOUT, needs_data
from support.programs import run

pytestmark = needs_data


def demo(folder, **environment):
    return run(sys.executable, CHECKOUT / "scripts/demo.py", cwd=folder, **environment).stdout


def test_the_demo_detects_and_classifies(ros, tmp_path):
    output = demo(tmp_path)
    assert "astronaut.png: person" in output and "coffee.png: espresso" in output
    assert len(list((tmp_path / "demo_output").glob("*.jpg"))) == 8


def test_without_the_detectors_weights_it_still_classifies(ros, tmp_path):
    from gpu_infer_node import zoo

    (tmp_path / "mobilenetv3-small.onnx").symlink_to(zoo.locate("mobilenetv3-small"))
    (tmp_path / "unwritable").touch()  # a cache under a file: the download fails before it connects
    output = demo(tmp_path, GPU_INFER_MODELS=tmp_path, GPU_INFER_CACHE=tmp_path / "unwritable")
    assert f"to {tmp_path}/yolox-nano.onnx" in output and "coffee.png: espresso" in output

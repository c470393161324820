"""The package, installed away from the checkout in each way that users install it."""

import json
import os
import shutil
import sys
import sysconfig

import cv2
import pytest

from support import toys as toy
from support.programs import run


def assert_works(program, prefix, paths, toys, tmp_path):
    cv2.imwrite(str(picture := tmp_path / "red.png"), toy.scene(("red", 1, 2)))
    options = dict(cwd=tmp_path, PYTHONPATH=os.pathsep.join(map(str, paths)))
    script = "from gpu_infer_node.paths import data_folder; print(data_folder())"
    assert run(sys.executable, "-c", script, **options).stdout.startswith(str(tmp_path))
    flags = "--model", toys["detector"], "--backend", "gles", "--board", "rpi4", "--json"
    result = json.loads(run(program, "run", picture, *flags, **options).stdout)
    assert (result["backend"], len(result["images"][0]["results"])) == ("gles", 1)
    for file in ("launch/detector.launch.py", "config/labels/coco.txt", "package.xml"):
        assert (prefix / "share/gpu_infer" / file).is_file()


def test_from_a_git_url_through_a_wheel(source, toys, tmp_path):
    identity = "-c", "user.name=test", "-c", "user.email=test@localhost"
    for command in (["init"], ["add", "."], [*identity, "commit", "-m", "all"]):
        run("git", *command, cwd=source)
    pip, prefix = (sys.executable, "-m", "pip"), tmp_path / "prefix"
    run(*pip, "wheel", "--no-deps", "--no-cache-dir", "-w", tmp_path, f"git+file://{source}")
    shutil.rmtree(source)
    run(
        *pip,
        "install",
        "--no-deps",
        "--ignore-installed",
        "--prefix",
        prefix,
        *tmp_path.glob("*.whl"),
    )
    packages = sysconfig.get_path("purelib", "posix_prefix", {"base": prefix})
    assert_works(prefix / "bin/gpu_infer", prefix, [packages], toys, tmp_path)


@pytest.mark.parametrize("options", [[], ["--symlink-install"]])
def test_colcon_build(source, toys, tmp_path, options):
    colcon = sys.executable, "-m", "colcon"
    assert run(*colcon, "list", "--names-only", cwd=tmp_path).stdout == "gpu_infer\n"
    run(*colcon, "build", *options, cwd=tmp_path)
    prefix = tmp_path / "install/gpu_infer"
    paths = run("bash", "-c", "source install/setup.bash; echo $PYTHONPATH", cwd=tmp_path).stdout
    assert_works(prefix / "lib/gpu_infer/gpu_infer", prefix, [paths.strip()], toys, tmp_path)
    assert (prefix / "lib/gpu_infer/detector_node").exists()
    new_terminal = "bash", "-c", "source install/setup.bash; gpu_infer --version"
    assert run(*new_terminal, cwd=tmp_path, PATH=os.defpath).stdout.startswith("gpu_infer 0.")

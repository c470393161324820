import os
import re
import signal
import sys

from vision_msgs.msg import Classification

from gpu_infer_node import zoo
from support import toys as toy
from support.data import CHECKOUT, needs_data
from support.programs import run
from support.ros import image_message


def test_camera_and_detector_on_two_hosts(toys, tmp_path):
    scenario = sys.executable, "-m", "support.two_hosts", tmp_path, toys["detector"]
    path = f"{os.environ['PATH']}:/usr/sbin"
    as_root = ["--map-root-user"] if os.geteuid() else []  # a chroot allows no user namespace
    run("unshare", *as_root, "--net", *scenario, cwd=CHECKOUT / "test", PATH=path)


@needs_data
def test_the_node_talks_to_nothing_but_dds(robot, tmp_path):
    """With a downloaded model, through an audit and a reload, and with no telemetry switch set."""
    zoo.locate("mobilenetv3-small")
    calls = "--trace=connect,sendto,sendmsg,sendmmsg", "--seccomp-bpf", "--decode-fds=socket"
    tracer = (
        "env",
        "-u",
        "ORT_DISABLE_TELEMETRY",
        "strace",
        "-f",
        "-D",
        *calls,
        "-o",
        tmp_path / "calls",
    )
    process = robot.start("classifier", under=tracer, backend="opencl", audit_period=0.1)
    camera, results = robot.camera(), robot.listen("classification", Classification)
    robot.until(lambda: len(results) > 5, lambda: camera.publish(image_message(toy.scene())))
    assert robot.set("backend", "cpu").successful
    robot.diagnostic("engine", lambda status: status.message.startswith("Running with cpu"))
    process.send_signal(signal.SIGINT)
    assert process.wait(60) == 0

    lines = [line for line in (tmp_path / "calls").read_text().splitlines() if "AF_INET" in line]
    first_port = 7400 + 250 * int(os.environ["ROS_DOMAIN_ID"])  # RTPS gives each domain 250
    assert lines
    for line in lines:
        port = int(re.search(r"sin6?_port=htons\((\d+)\)", line)[1])
        assert "<TCP" not in line and first_port <= port < first_port + 250, line

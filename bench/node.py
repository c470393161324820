"""A real detector node, fed over DDS one frame at a time."""

import os
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from statistics import median

import rclpy
from diagnostic_msgs.msg import DiagnosticArray
from rclpy.executors import SingleThreadedExecutor
from sensor_msgs.msg import Image

from .baseline import Baseline, Relative
from .frames import USUAL, photo

_FRAMES, _MEMORY_SAMPLES = 31, 15


def node_costs(model: str, backend: str, baseline: Baseline) -> tuple[Relative, float]:
    """A frame's total time less its queueing and its inference, and the resident megabytes."""
    with _detector(model, backend) as (pid, send):

        def other_ms() -> float:
            frames = (send() for _ in range(_FRAMES))
            return median(ms["total_ms"] - ms["queue_ms"] - ms["inference_ms"] for ms in frames)

        other, samples = baseline.against(other_ms), []
        for _ in range(_MEMORY_SAMPLES):  # the median leaves out an audit that is under way
            time.sleep(1)
            send()
            samples.append(_resident_megabytes(pid))
    return other, median(samples)


def _resident_megabytes(pid: int) -> float:
    """With the process's children."""
    listing = subprocess.check_output(["ps", "-o", "rss=", "--pid", str(pid), "--ppid", str(pid)])
    return sum(map(int, listing.split())) * 1024 / 1e6


@contextmanager
def _detector(model: str, backend: str) -> Iterator[tuple[int, Callable[[], dict[str, float]]]]:
    """Its process id, and a function that sends a frame and gives that frame's timing."""
    frame, namespace = photo(USUAL), f"/bench_{os.getpid()}"
    form, heard = frame.format, list[DiagnosticArray]()
    image = Image(width=form.width, height=form.height, encoding=form.encoding, step=form.step)
    image.data.frombytes(frame.data.tobytes())
    rclpy.init()
    node, executor = rclpy.create_node("camera", namespace=namespace), SingleThreadedExecutor()
    executor.add_node(node)
    camera = node.create_publisher(Image, "image_raw", 1)
    node.create_subscription(DiagnosticArray, "timing", lambda array: heard.append(array), 1)
    program = Path(sys.executable).with_name("detector_node")
    settings = "-p", f"model:={model}", "-p", f"backend:={backend}", "-p", "allow_fallback:=false"
    quiet = "--log-level", "warn"
    process = subprocess.Popen(
        [program, "--ros-args", "-r", f"__ns:={namespace}", *settings, *quiet]
    )

    def send() -> dict[str, float]:
        heard.clear()
        while not heard:
            if process.poll() is not None:
                sys.exit("The node failed.")
            camera.publish(image)
            executor.spin_once(timeout_sec=2)
        return {pair.key: float(pair.value) for pair in heard[0].status[0].values}

    try:
        yield process.pid, send
    finally:
        process.send_signal(signal.SIGINT)
        process.wait()
        rclpy.shutdown()

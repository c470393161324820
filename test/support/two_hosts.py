"""A camera here and a detector on another host: two new network namespaces, joined by a veth.

Run inside the first: unshare --map-root-user --net python -m support.two_hosts FOLDER MODEL
"""

import os
import subprocess
import sys
import time
from pathlib import Path

import rclpy
from sensor_msgs.msg import CompressedImage
from vision_msgs.msg import Detection2DArray

from . import toys
from .programs import run
from .ros import Robot, classes_in, image_message, jpeg_message


def connect(holder):
    """Gives the command that runs another on the far host."""
    while os.readlink(f"/proc/{holder}/ns/net") == os.readlink("/proc/self/ns/net"):
        time.sleep(0.01)
    far = "nsenter", "--net", "--target", holder
    run("ip", "link", "add", "near", "type", "veth", "peer", "name", "far", "netns", holder)
    for host, link, address in (((), "near", "10.9.0.1/24"), (far, "far", "10.9.0.2/24")):
        run(*host, "ip", "address", "add", address, "dev", link)
        run(*host, "ip", "link", "set", link, "up")
        run(*host, "ip", "link", "set", "lo", "up")
        run(*host, "ip", "route", "add", "224.0.0.0/4", "dev", link)
    return far


def play(robot, far, model):
    robot.start("detector", under=far, model=model, backend="opencl", image_transport="compressed")
    camera = robot.camera("image_raw/compressed", CompressedImage, reliable=False)
    results = robot.listen("detections", Detection2DArray)
    picture = toys.scene(("green", 1, 2), scale=12)
    assert classes_in(robot.answer(camera, jpeg_message(picture), results)) == ["1"]

    # As on a poor link, no large datagram is ever put together again.
    limits = "echo 4096 >ipfrag_low_thresh; echo 40000 >ipfrag_high_thresh"
    run(*far, "sh", "-ec", f"cd /proc/sys/net/ipv4; {limits}")
    raw, large = robot.camera(reliable=False), image_message(picture)
    assert robot.set("image_transport", "raw").successful
    status = robot.diagnostic(
        "input", lambda s: "lost on the way" in s.message, lambda: raw.publish(large)
    )
    assert raw.get_subscription_count() == 1 and "make both ends reliable" in status.message


if __name__ == "__main__":
    os.environ["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "SUBNET"
    os.environ["FASTDDS_BUILTIN_TRANSPORTS"] = "UDPv4"  # two hosts share no memory
    with subprocess.Popen(["unshare", "--net", "cat"], stdin=subprocess.PIPE) as holder:
        far_host = connect(holder.pid)
        rclpy.init()
        peer = Robot(Path(sys.argv[1]))
        try:
            play(peer, far_host, sys.argv[2])
        finally:
            peer.close()

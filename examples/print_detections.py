"""Prints what the detector sees. Run it beside the detector, in the same namespace."""

import contextlib

import rclpy
from rclpy.executors import ExternalShutdownException
from vision_msgs.msg import Detection2DArray


def show(message: Detection2DArray) -> None:
    for detection in message.detections:
        best, centre = detection.results[0].hypothesis, detection.bbox.center.position
        where = f"at {centre.x:.0f}, {centre.y:.0f}"
        print(f"{message.header.frame_id}: {best.class_id} ({best.score:.2f}) {where}", flush=True)


rclpy.init()
node = rclpy.create_node("print_detections")
node.create_subscription(Detection2DArray, "detections", show, 10)
with contextlib.suppress(KeyboardInterrupt, ExternalShutdownException):
    rclpy.spin(node)

"""Starts the detector. See its arguments with: ros2 launch gpu_infer detector.launch.py -s"""

from gpu_infer_node.ros.launching import describe_launch


def generate_launch_description():
    return describe_launch("detector")

"""The ROS 2 nodes: topics, parameters and diagnostics around `vision`."""

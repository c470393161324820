"""Whether a device is right, and the steps down when it is not."""

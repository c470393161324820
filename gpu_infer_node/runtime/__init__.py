"""Loading a compiled model onto a device, and replaying it for each frame."""

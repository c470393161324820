"""Comparing a device with the reference, finding the wrong layer, and choosing a workaround.

Only the modules that need the reference import onnx. A warm start uses the others.
"""

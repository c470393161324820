"""From an ONNX file to a compiled model, which is plain data. It needs no device.

Only `importer/` and `compiler.py` import onnx, and a start with a warm cache imports neither.
"""

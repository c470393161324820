"""Reading ONNX, and lowering it to the graph that kernels are chosen for."""

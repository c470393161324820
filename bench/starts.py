"""From starting Python to the first result, verification included."""

import os
import subprocess
import sys
import time
from pathlib import Path
from statistics import median

_PROGRAM = """
import sys, numpy, gpu_infer_node
with gpu_infer_node.Detector(sys.argv[1], backend=sys.argv[2], allow_fallback=False) as detector:
    detector(numpy.zeros((720, 1280, 3), "uint8"))
    print(flush=True)
"""
_BARE_SCRIPT = """
import sys, cv2, numpy, onnxruntime
session = onnxruntime.InferenceSession(sys.argv[1], providers=["CPUExecutionProvider"])
image = session.get_inputs()[0]
blob = cv2.dnn.blobFromImage(numpy.zeros((720, 1280, 3), "uint8"), size=image.shape[:1:-1])
session.run(None, {image.name: blob})
print(flush=True)
"""
_CACHES = "GPU_INFER_CACHE", "POCL_CACHE_DIR", "MESA_SHADER_CACHE_DIR"
_WARM_STARTS = 7


def first_results(model: str, backend: str, folder: Path) -> tuple[float, float, float]:
    """Seconds with every cache empty, then with them filled, and those of a bare script."""
    environment = os.environ | {name: str(folder / backend / name) for name in _CACHES}
    environment["ORT_DISABLE_TELEMETRY"] = "1"

    def start(program: str) -> float:
        command, started = [sys.executable, "-c", program, model, backend], time.perf_counter()
        with subprocess.Popen(command, env=environment, stdout=subprocess.PIPE) as process:
            if not (process.stdout and process.stdout.readline()):
                sys.exit(f"{model} does not run on {backend}.")
            return time.perf_counter() - started

    cold = start(_PROGRAM)
    turns = [(start(_PROGRAM), start(_BARE_SCRIPT)) for _ in range(_WARM_STARTS)]
    warm, bare = map(median, zip(*turns, strict=True))
    return cold, warm, bare

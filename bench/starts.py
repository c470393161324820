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
_CACHES = "GPU_INFER_CACHE", "POCL_CACHE_DIR", "MESA_SHADER_CACHE_DIR"
_WARM_STARTS = 5


def first_results(model: str, backend: str, folder: Path) -> tuple[float, float]:
    """Seconds with every cache empty, and then with them filled."""
    environment = os.environ | {name: str(folder / backend / name) for name in _CACHES}

    def start() -> float:
        command, started = [sys.executable, "-c", _PROGRAM, model, backend], time.perf_counter()
        with subprocess.Popen(command, env=environment, stdout=subprocess.PIPE) as process:
            if not (process.stdout and process.stdout.readline()):
                sys.exit(f"{model} does not run on {backend}.")
            return time.perf_counter() - started

    return start(), median(start() for _ in range(_WARM_STARTS))

"""Why a GPU that is there may not show up, and what to do about it."""

import os
import re
import shlex
from pathlib import Path

from .discovery import BACKENDS, gpu_nodes, survey

_OPENCL_LIBRARIES = ("libmali.so*", "libMaliOpenCL.so*", "libPVROCL.so*", "libnvidia-opencl.so.1")
_LIBRARY_FOLDERS = ("usr/lib", "usr/lib/*-linux-gnu*", "usr/local/lib")
_RUSTICL_DRIVERS = ("panfrost", "v3d", "freedreno", "iris", "radeonsi", "nouveau")


def remedies(root: Path = Path("/")) -> list[str]:
    hardware = [
        name for name in BACKENDS if any(not info.software for info in survey(name).devices)
    ]
    nodes = gpu_nodes(root)
    advice = [
        f"You may not use {node}. Run 'sudo usermod -aG {node.group()} $USER' and log in again."
        for node in nodes
        if not os.access(node, os.R_OK | os.W_OK)
    ]
    if "opencl" not in hardware:
        entries = " ".join(
            file.read_text(errors="replace") for file in root.glob("etc/OpenCL/vendors/*.icd")
        )
        advice += _unregistered_libraries(root, entries)
        advice += _hidden_by_rusticl(entries) if nodes else []
    if not hardware and not nodes:
        advice.append(
            "No GPU is visible under /dev, so backend auto uses the CPU. Enable the GPU's kernel "
            "driver, or give the container --device /dev/dri."
        )
    elif not hardware and not advice:
        advice.append(
            f"No driver answers for {nodes[0]}. Install the vendor's, or Mesa's with "
            "'sudo apt-get install libegl1 libgles2 libegl-mesa0 libgl1-mesa-dri'."
        )
    return advice


def _hidden_by_rusticl(entries: str) -> list[str]:
    enabled = re.split("[,:]", os.environ.get("RUSTICL_ENABLE", ""))
    if "libRusticlOpenCL" not in entries or set(enabled) & set(_RUSTICL_DRIVERS):
        return []
    return [
        "Mesa's OpenCL driver, rusticl, lists a GPU only if RUSTICL_ENABLE names its driver. "
        f"Run: export RUSTICL_ENABLE={','.join(_RUSTICL_DRIVERS)}"
    ]


def _unregistered_libraries(root: Path, entries: str) -> list[str]:
    """pyopencl sees only the drivers that have an ICD entry."""
    advice = []
    for pattern in _OPENCL_LIBRARIES:
        name = pattern.partition(".")[0]
        found = [
            path for folder in _LIBRARY_FOLDERS for path in sorted(root.glob(f"{folder}/{pattern}"))
        ]
        if found and name not in entries:
            advice.append(
                f"{found[0]} has no ICD entry. Run: sudo mkdir -p /etc/OpenCL/vendors && "
                f"echo {shlex.quote(str(found[0]))} | sudo tee /etc/OpenCL/vendors/{name}.icd"
            )
    return advice

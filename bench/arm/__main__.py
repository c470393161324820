"""Prints each kernel's and each network's cost on the emulated boards.

With no models named, it measures the usual ones and records their totals in counts.json.
"""

import json
import sys
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from itertools import product
from pathlib import Path

from gpu_infer_node import zoo

from ..tables import table
from .boards import BOARDS
from .meter import Cost, Measured, measure

COUNTS = Path(__file__).with_name("counts.json")
# The last is measured only if GPU_INFER_MODELS has it.
MODELS = "yolox-nano", "mobilenetv3-small", "resnet18", "real_yolov8n_seg_320"
_PER_MULTIPLY_ADD = "Instructions a multiply-add", "Loads a multiply-add"


def _ratios(costs: list[Cost]) -> tuple[str, str]:
    if not (work := sum(cost.multiply_adds for cost in costs)):
        return "", ""
    instructions, loads = sum(c.instructions for c in costs), sum(c.loads for c in costs)
    return f"{instructions / work:.2f}", f"{loads / work:.3f}"


def kernels(measured: Measured) -> str:
    by_shader, total = defaultdict[str, list[Cost]](list), measured.totals["instructions"]
    for cost in measured.costs:
        by_shader[cost.shader].append(cost)
    rows = []
    for shader, costs in by_shader.items():
        share, own = sum(cost.instructions for cost in costs) / total, costs[0].listing
        figures = own.reported, own.threads or "", own.spills, own.cycles or ""
        rows.append((share, (shader, len(costs), f"{share:.1%}", *_ratios(costs), *figures)))
    header = "Kernel", "Uses", "Share", *_PER_MULTIPLY_ADD, "Length", "Threads", "Spills", "Cycles"
    return table(header, (row for _, row in sorted(rows, reverse=True)))


def networks(results: dict[tuple[str, str], Measured]) -> str:
    counts = "spilling", "dispatches", "barriers"
    rows = (
        (model, BOARDS[board].gpu, m.precision, *_ratios(m.costs), *map(m.totals.get, counts))
        for (model, board), m in results.items()
    )
    counted = "Kernels that spill", "Dispatches", "Barriers"
    return table(("Model", "GPU", "Precision", *_PER_MULTIPLY_ADD, *counted), rows)


def main(named: list[str]) -> None:
    models = named or [name for name in MODELS if name in zoo.MODELS or zoo.find(name)]
    pairs = list(product(models, BOARDS))
    with ThreadPoolExecutor(2) as pool:
        results = dict(zip(pairs, pool.map(lambda pair: measure(*pair), pairs), strict=True))
    for (model, board), measured in results.items():
        print(f"{model} on {BOARDS[board].gpu}\n\n{kernels(measured)}\n")
    print(networks(results))
    if not named:
        counts = json.loads(COUNTS.read_text()) if COUNTS.exists() else {}
        counts |= {f"{model} on {board}": m.totals for (model, board), m in results.items()}
        rows = ",\n".join(f" {json.dumps(name)}: {json.dumps(row)}" for name, row in counts.items())
        COUNTS.write_text(f"{{\n{rows}\n}}\n")


if __name__ == "__main__":
    main(sys.argv[1:])

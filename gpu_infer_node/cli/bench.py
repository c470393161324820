"""`gpu_infer bench`: the backends side by side, in one run."""

from dataclasses import asdict
from typing import Annotated, Any

import typer

from ..engine.benchmark import benchmark
from ..settings import User
from ..vision import Detector
from .options import AsJson, with_settings
from .output import notes, print_json, print_table


@with_settings(User.ENGINE)
def bench(
    runs: Annotated[int, typer.Option(min=1, help="Timed runs for each backend.")] = 30,
    as_json: AsJson = False,
    **chosen: Any,
) -> None:
    """Time the network, array in to array out, on each backend or on --backend, and on cpu."""
    model = chosen.pop("model", Detector.default_model)
    rows = benchmark(model, chosen, runs)
    if as_json:
        print_json({"model": model, "runs": runs, "results": [asdict(row) for row in rows]})
        return
    headers = "Backend", "Device", "Precision", "Median ms", "p99 ms", "x cpu", "CPU %", "First s"
    print_table(
        headers,
        (
            (
                row.backend,
                row.device,
                row.precision,
                f"{row.median_ms:.2f}",
                f"{row.p99_ms:.2f}",
                f"{row.ratio_to_cpu:.2f}",
                f"{row.cpu_percent:.0f}",
                f"{row.first_result_s:.1f}",
            )
            for row in rows
        ),
    )
    if any(row.software for row in rows):
        notes.print("A software driver runs on the CPU. Its time says nothing of a GPU's.")

"""`gpu_infer tune`: faster kernels for this device, which every later start uses by itself."""

import shlex
from dataclasses import asdict, replace
from pathlib import Path
from typing import Annotated, Any

import typer
from rich.progress import Progress

from ..engine.selection import find_devices
from ..errors import DeviceError, GpuInferError, NoKernelError
from ..paths import user_path
from ..settings import Settings, User
from ..settings.boards import check_writable, write_board
from ..tuning.results import Tuned
from ..vision import Detector
from ..vision.recognition import read_any
from .options import AsJson, with_settings
from .output import print_json, print_table, stderr

_HALVES_MARGIN = 1.05  # fp16 costs accuracy, so it must be clearly quicker


@with_settings(User.ENGINE | User.INPUT)
def tune(
    budget: Annotated[float, typer.Option(min=1, help="Seconds to search, in all.")] = 300,
    board_file: Annotated[
        Path | None,
        typer.Option("--write-board", help="Try both precisions, and save the best settings here."),
    ] = None,
    as_json: AsJson = False,
    **chosen: Any,
) -> None:
    """Search kernels and work groups for each layer. Stop it at any time; it goes on from there."""
    from ..engine.tune import tune as tune_on  # it imports onnx, which other commands can spare

    settings = Detector.configure(chosen)
    if board_file:
        check_writable(user_path(board_file))
    source = read_any(settings)
    both = board_file and "precision" not in chosen
    ways = [
        (info, replace(settings, precision=precision))
        for info in find_devices(settings, "tune", any_driver=True)
        for precision in (("fp32", "fp16") if both else (settings.precision,))
    ]
    rows = []
    with Progress(*Progress.get_default_columns(), console=stderr, transient=True) as bar:
        for info, way in ways:
            task = bar.add_task(f"{info.backend} {way.precision}", total=1)

            def show(share: float, task: Any = task) -> None:
                bar.update(task, completed=share)

            try:
                rows.append(tune_on(source, info, way, budget / len(ways), show))
            except (DeviceError, NoKernelError) as error:
                stderr.print(f"Leaving out {info.backend} in {way.precision}: {error}")
    if not rows:
        raise GpuInferError(f"No device runs {settings.model}. 'gpu_infer verify' says more.")
    if board_file:
        write_board(user_path(board_file), settings, *_best_settings(rows, settings))
    if as_json:
        print_json({"model": settings.model, "results": list(map(asdict, rows))})
    else:
        _print(rows, board_file)


def _best_settings(rows: list[Tuned], settings: Settings) -> tuple[str, dict[str, Any]]:
    ranked = sorted(rows, key=lambda r: r.tuned_ms * _HALVES_MARGIN ** (r.precision == "fp16"))
    best, order = ranked[0], [*(row.backend for row in ranked), *settings.backend_order]
    values = {
        "backend": best.backend if best.software else "auto",  # auto passes software drivers over
        "backend_order": tuple(dict.fromkeys(order)),
        "precision": best.precision,
        "max_work_group_size": best.largest_group,
    }
    return f"{Path(settings.model).name} took {best.tuned_ms:.1f} ms on {best.device}", values


def _print(rows: list[Tuned], board_file: Path | None) -> None:
    print_table(
        ("Backend", "Precision", "Default ms", "Tuned ms", "Layers tuned", "Searched"),
        (
            (
                r.backend,
                r.precision,
                f"{r.default_ms:.2f}",
                f"{r.tuned_ms:.2f}",
                r.tuned_layers,
                f"{r.searched:.0%}",
            )
            for r in rows
        ),
    )
    print(f"\nSaved in {Path(rows[0].file).parent}. Nodes and commands use it by themselves.")
    if any(row.searched < 1 for row in rows):
        print("The budget ran out. Run this again to search the remaining layers.")
    if board_file:
        argument = shlex.quote(f"board:={user_path(board_file).absolute()}")
        print(f"Wrote {board_file}. Use it with {argument}")

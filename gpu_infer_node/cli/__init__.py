"""The `gpu_infer` command. Each subcommand is a file."""

import logging
import os
import sys

import typer

from ..errors import GpuInferError
from . import bench, models, run
from .output import notes

app = typer.Typer(
    help="Run ONNX detectors and classifiers on small GPUs.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
app.command()(run.run)
app.command()(bench.bench)
app.add_typer(models.app, name="models")


def main() -> None:
    log = logging.getLogger("gpu_infer_node")
    log.setLevel(logging.INFO)
    log.addHandler(logging.StreamHandler())
    try:
        app(prog_name="gpu_infer")
    except GpuInferError as error:
        notes.print(f"Error: {error}", style="red")
        sys.exit(1)
    except SystemExit as stop:
        if stop.code == 130:  # Ctrl-C, perhaps inside a compiler that cannot be interrupted
            sys.stdout.flush()
            os._exit(130)
        raise

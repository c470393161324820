"""`gpu_infer models`: the named models."""

from typing import Annotated

import typer

from .. import zoo
from .options import AsJson
from .output import print_json, print_table

app = typer.Typer()


@app.callback(invoke_without_command=True)
def models(context: typer.Context, as_json: AsJson = False) -> None:
    """List the named models, or fetch one."""
    context.obj = as_json
    if context.invoked_subcommand:
        return
    rows = [
        {
            "name": model.name,
            "task": model.task,
            "about": model.about,
            "source": str(model.source),
            "path": str(path) if (path := zoo.find(model.name)) else None,
        }
        for model in zoo.MODELS.values()
    ]
    if as_json:
        print_json(rows)
    else:
        cells = ((r["name"], r["task"], r["about"], "yes" if r["path"] else "no") for r in rows)
        print_table(("Name", "Task", "About", "Here"), cells)


@app.command()
def fetch(
    context: typer.Context,
    name: Annotated[str, typer.Argument(help="A named model.")],
    as_json: AsJson = False,
) -> None:
    """Get a model and print the path of its ONNX file, to copy to a board that is offline."""
    path = str(zoo.locate(name).absolute())
    if as_json or context.obj:
        print_json({"name": name, "path": path})
    else:
        print(path)

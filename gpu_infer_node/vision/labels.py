"""The names of a model's classes."""

from pathlib import Path

from ..errors import GpuInferError
from ..paths import data_folder, read_text

_SHIPPED = {("detector", 80): "coco.txt", ("classifier", 1000): "imagenet.txt"}


def load_labels(path: str, task: str, count: int) -> list[str]:
    """From the user's file, else the usual ones for this many classes, else numbers."""
    if path:
        file = Path(path).expanduser()
    elif (task, count) in _SHIPPED:
        file = data_folder() / "config" / "labels" / _SHIPPED[task, count]
    else:
        return [str(index) for index in range(count)]
    labels = [line.strip() for line in read_text(file, "label file").splitlines() if line.strip()]
    if len(labels) != count:
        raise GpuInferError(
            f"{file} has {len(labels)} labels, but the model has {count} classes. "
            "Give one label a line, in class order."
        )
    return labels

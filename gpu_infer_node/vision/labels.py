"""The names of a model's classes."""

import json
import re
from pathlib import Path
from typing import Any

import yaml

from ..compiler.source import Outline
from ..errors import GpuInferError
from ..paths import data_folder, read_text, user_path
from ..yaml_files import load_yaml

MAX_CLASSES = 65536  # LabelInfo counts in 16 bits
_UNKNOWN_CLASS_COUNT = 1000
_USUAL = {
    ("detector", 20): "voc.txt",
    ("detector", 80): "coco.txt",
    ("detector", 91): "coco91.txt",
    ("classifier", 1000): "imagenet.txt",
}


def load_labels(path: str, model: Outline, task: str, count: int) -> list[str]:
    """The user's file, else the model's metadata, else the usual names for this many classes.

    A `count` of 0 is unknown.
    """
    if count > MAX_CLASSES:
        raise GpuInferError(
            f"{model.name} has {count} classes, over the limit of {MAX_CLASSES}: use Engine."
        )
    if path:
        source, labels = path, read_labels(user_path(path))
    elif isinstance(names := model.metadata("names"), (dict, list)):
        source, labels = f"The metadata of {model.name}", _in_order(names, model.name)
    elif (task, count) in _USUAL:
        return read_labels(data_folder() / "config" / "labels" / _USUAL[task, count])
    else:
        return [str(index) for index in range(count or _UNKNOWN_CLASS_COUNT)]
    if len(labels) != (count or len(labels)) or not labels:
        raise GpuInferError(
            f"{source} has {len(labels)} labels, but the model has {count} classes: "
            "set labels to a file with one for each class, in order."
        )
    return labels


def read_labels(file: Path) -> list[str]:
    text, suffix = read_text(file, "label file"), file.suffix.lower()
    if suffix not in (".json", ".yaml", ".yml"):
        return _unnumbered([line.strip() for line in text.split("\n") if line.strip()])
    try:
        # BaseLoader keeps a label such as "no" or "007" as it is written.
        names = json.loads(text) if suffix == ".json" else load_yaml(text, yaml.BaseLoader)
    except (ValueError, yaml.YAMLError, RecursionError) as error:
        raise GpuInferError(
            f"{file} is not valid {suffix[1:].upper()}; mend it: {error}"
        ) from error
    for key in ("names", "id2label"):  # an Ultralytics data.yaml, a Hugging Face config.json
        if isinstance(names, dict) and isinstance(names.get(key), (dict, list)):
            names = names[key]
    return _in_order(names, str(file))


def _unnumbered(lines: list[str]) -> list[str]:
    """Teachable Machine and others start every line with its class number."""
    found = [re.fullmatch(rf"{place}[\s:,]+(.+)", line) for place, line in enumerate(lines)]
    labels = [match[1] for match in found if match]
    return labels if len(labels) == len(lines) else lines


def _in_order(names: Any, source: str) -> list[str]:
    """From a list, or a map between class numbers and labels that goes either way."""
    if isinstance(names, dict):
        if not all(str(key).isdecimal() for key in names):
            names = {str(number): label for label, number in names.items()}
        by_number = {str(key): label for key, label in names.items()}
        names = [by_number.get(str(number)) for number in range(len(by_number))]
    if not isinstance(names, list) or not all(
        isinstance(name, (str, int, float)) for name in names
    ):
        raise GpuInferError(
            f"{source} has no labels that can be put in order: "
            "give a list, or a map with the class numbers from 0 up and no gaps."
        )
    return [str(name).strip().encode(errors="replace").decode() for name in names]

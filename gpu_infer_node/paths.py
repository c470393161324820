"""Where the package's data and the user's cache are."""

import os
import tempfile
from functools import cache
from pathlib import Path
from typing import Any

import platformdirs
import yaml

from .errors import GpuInferError

MAX_TEXT_CHARACTERS = 4_000_000


@cache
def data_folder() -> Path:
    """The folder with `shaders/` and `config/`: the checkout, or the install prefix's share."""
    parents = Path(__file__).resolve().parents
    for folder in [parents[1], *(parent / "share" / "gpu_infer" for parent in parents)]:
        if (folder / "package.xml").is_file() and (folder / "shaders").is_dir():
            return folder
    raise GpuInferError(f"There is no share/gpu_infer above {parents[0]}. Reinstall gpu_infer.")


def shipped_yaml(name: str) -> Any:
    """A file in `config/`."""
    return yaml.load((data_folder() / "config" / name).read_bytes(), yaml.CSafeLoader)


def user_path(typed: str | Path) -> Path:
    """With `~` expanded. Path.expanduser raises for an unknown `~name`, which may be a file's."""
    return Path(os.path.expanduser(typed))


def cache_folder() -> Path:
    chosen = os.environ.get("GPU_INFER_CACHE")
    return user_path(chosen) if chosen else platformdirs.user_cache_path("gpu_infer")


def read_text(path: Path, what: str) -> str:
    """A user's text file, with or without a byte-order mark."""
    try:
        with path.open(encoding="utf-8-sig") as file:
            text = file.read(MAX_TEXT_CHARACTERS + 1)
    except OSError as error:
        raise GpuInferError(f"Cannot read the {what} {path}: {error.strerror}.") from error
    except UnicodeDecodeError as error:
        raise GpuInferError(f"The {what} {path} is not UTF-8 text. Save it as UTF-8.") from error
    if len(text) > MAX_TEXT_CHARACTERS:
        raise GpuInferError(f"The {what} {path} is over the limit of 4 million characters.")
    return text


def write_atomically(path: Path, content: str | bytes) -> None:
    """So that another process reads the old content or the new."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=path.parent) as scratch:
        Path(scratch, path.name).write_bytes(
            content.encode() if isinstance(content, str) else content
        )
        os.replace(Path(scratch, path.name), path)

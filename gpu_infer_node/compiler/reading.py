"""From a user's file to a model source, through the cache."""

from pathlib import Path

from .. import cache
from ..errors import CrashError, DeviceError, GpuInferError
from ..isolation import isolated
from .source import ModelSource, Outline, file_digest


def read_model(
    path: Path, input_size: tuple[int, ...] = (), for_frames: bool = False
) -> ModelSource:
    """With `for_frames`, the model's input becomes one float image of [1, 3, height, width]."""
    digest = file_digest(path)
    key = cache.key(digest, path.name, input_size, for_frames)

    def onnx_name(outline: Outline) -> str:
        return f"onnx-{cache.key(key, outline.weight_files)}"

    outline = cache.recall(f"outline-{key}")
    if outline and _weights_unchanged(outline, path.parent):
        entry = cache.find(onnx_name(outline))
        if entry and entry.is_whole():
            return ModelSource(outline, entry)

    try:
        outline, onnx = isolated(_prepare, path.absolute(), input_size, for_frames)
    except CrashError as error:
        raise GpuInferError(f"{path} crashes the onnx library: export it again.") from error
    except DeviceError as error:  # no device is involved, so no other one would help
        raise GpuInferError(f"Cannot read the model {path}: {error}") from error
    if file_digest(path) != digest:  # it was replaced while it was being read
        return read_model(path, input_size, for_frames)
    cache.store(f"outline-{key}", outline)
    return ModelSource(outline, cache.store(onnx_name(outline), onnx))


def _prepare(path: Path, input_size: tuple[int, ...], for_frames: bool) -> tuple[Outline, bytes]:
    """In a child process, which takes the memory of onnx with it."""
    from .importer.prepare import prepare

    return prepare(path, input_size, for_frames)


def _weights_unchanged(outline: Outline, folder: Path) -> bool:
    return all(
        (folder / name).is_file() and file_digest(folder / name) == digest
        for name, digest in outline.weight_files.items()
    )

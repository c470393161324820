"""Reading an ONNX file, and saying what else it is when it is not one."""

from collections.abc import Iterator
from pathlib import Path

import onnx
from google.protobuf.message import DecodeError
from onnx.external_data_helper import ExternalDataInfo, uses_external_data

from ...errors import GpuInferError
from ..source import check_file_size

# What the file is and the remedy, by the bytes at an offset.
_IMPOSTORS = [
    (0, b"version https://git-lfs", "a Git LFS pointer, not the model: run 'git lfs pull'"),
    (
        0,
        b"PK\x03\x04",
        "a zip, as PyTorch and Keras save: export it to ONNX, as with 'yolo export format=onnx'",
    ),
    (0, b"\x80\x02", "a PyTorch pickle: export it to ONNX, as with 'yolo export format=onnx'"),
    (4, b"TFL3", "a TensorFlow Lite model: export to ONNX instead, or convert it with tf2onnx"),
    (0, b"\x89HDF", "a Keras model: convert it to ONNX with tf2onnx"),
    (8, b'{"', "safetensors weights with no graph: export the model to ONNX"),
    (0, b"<!", "a web page, not the model: download the raw file"),
]


def read_onnx(path: Path) -> tuple[onnx.ModelProto, list[str]]:
    """The model with all its weights, and the names of the files beside it that held some."""
    try:
        with path.open("rb") as file:
            head = file.read(64)
        try:
            proto = onnx.load(path, format="protobuf", load_external_data=False)
        except DecodeError:
            proto = onnx.ModelProto()
    except OSError as error:
        raise GpuInferError(f"Cannot read the model {path}: {error.strerror}.") from error
    if not proto.graph.output or not proto.opset_import:
        kinds = (what for at, magic, what in _IMPOSTORS if head.startswith(magic, at))
        raise GpuInferError(
            f"{path} is {next(kinds, 'not a complete ONNX model: download or export it again')}."
        )
    return proto, _load_external_weights(proto, path)


def tensors_in(graph: onnx.GraphProto) -> Iterator[onnx.TensorProto]:
    yield from graph.initializer
    for attribute in (attribute for node in graph.node for attribute in node.attribute):
        if attribute.HasField("t"):
            yield attribute.t
        if attribute.HasField("g"):
            yield from tensors_in(attribute.g)


def _load_external_weights(proto: onnx.ModelProto, path: Path) -> list[str]:
    try:
        outside = [tensor for tensor in tensors_in(proto.graph) if uses_external_data(tensor)]
        names = sorted({ExternalDataInfo(tensor).location for tensor in outside})
        files = [path.parent / name for name in names]
        for file in files:
            if not file.is_file():
                raise GpuInferError(
                    f"{path} keeps its weights in {file}, which is missing: copy it there too."
                )
        check_file_size(path, sum(file.stat().st_size for file in files))
        for info in map(
            ExternalDataInfo, outside
        ):  # older versions of onnx read a short file silently
            if (info.offset or 0) + (info.length or 0) > (
                path.parent / info.location
            ).stat().st_size:
                raise ValueError(f"{info.location} is cut short")
        onnx.load_external_data_for_model(proto, str(path.parent))
    except (onnx.checker.ValidationError, ValueError, OSError) as error:
        raise GpuInferError(
            f"The weights kept beside {path} are unusable ({error}): copy them again."
        ) from error
    return names

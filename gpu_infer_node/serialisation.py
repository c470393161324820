"""Plain data as bytes: JSON, followed by the arrays that it points to. Loading runs no code."""

import json
import math
import struct
from dataclasses import fields
from typing import Any, TypeVar

import numpy as np

T = TypeVar("T", bound=type)
_LENGTH = struct.Struct("<Q")
_CLASSES: dict[str, type] = {}


def storable(dataclass: T) -> T:
    """Marks a dataclass as one that may be stored. No other class is ever made when loading."""
    _CLASSES[dataclass.__name__] = dataclass
    return dataclass


def dumps(value: Any) -> bytes:
    blobs = bytearray()

    def append(data: bytes) -> int:
        blobs.extend(data)
        return len(blobs) - len(data)

    def plain(item: Any) -> Any:
        if isinstance(item, np.generic):
            return item.item()
        if item is None or isinstance(item, (str, int, float)):
            return item
        if isinstance(item, list):
            return list(map(plain, item))
        if isinstance(item, tuple):
            return {"tuple": list(map(plain, item))}
        if isinstance(item, dict):
            return {"dict": [[plain(key), plain(value)] for key, value in item.items()]}
        if isinstance(item, bytes):
            return {"bytes": [append(item), len(item)]}
        if isinstance(item, np.ndarray) and item.dtype.hasobject:  # ONNX's strings
            return {"objects": plain(item.tolist())}
        if isinstance(item, np.ndarray):
            return {"array": [append(item.tobytes()), item.dtype.str, item.shape]}
        name = _CLASSES[type(item).__name__].__name__
        return {name: [plain(getattr(item, field.name)) for field in fields(item)]}

    text = json.dumps(plain(value), separators=(",", ":")).encode()
    return b"".join([_LENGTH.pack(len(text)), text, blobs])


def loads(data: memoryview) -> Any:
    end = _LENGTH.size + _LENGTH.unpack_from(data)[0]

    def revive(tagged: dict[str, Any]) -> Any:
        ((tag, parts),) = tagged.items()
        if tag in ("tuple", "dict"):
            return tuple(parts) if tag == "tuple" else dict(parts)
        if tag == "bytes":
            return bytes(data[end + parts[0] :][: parts[1]])
        if tag == "objects":
            return np.array(parts, object)
        if tag == "array":
            start, dtype, shape = parts
            # Copied, so that it is aligned and does not keep the whole file in memory.
            return np.frombuffer(data, dtype, math.prod(shape), end + start).reshape(shape).copy()
        return _CLASSES[tag](*parts)

    return json.loads(bytes(data[_LENGTH.size : end]), object_hook=revive)

"""The framing of messages: a length, validated JSON, then raw array bytes. Never a pickle."""

import math
import numbers
from collections.abc import Callable, Mapping
from typing import IO, Any, TypeVar

import msgspec
import numpy as np
from numpy.typing import NDArray

from grader.model.messages import Array, Fields, Items, Member, Opaque, Real, Reply, Request, Value
from grader.model.text import plain

MAX_JSON_BYTES = 64 << 20
MAX_ARRAY_BYTES = 1 << 30
MAX_ITEMS = 1000
MAX_DEPTH = 4

Message = TypeVar("Message", bound=Request | Reply)


class ProtocolError(Exception):
    """The other side sent something that is not a message."""


def send(stream: IO[bytes], message: Request | Reply, value: object = None) -> None:
    arrays: list[NDArray[Any]] = []
    message.value = _describe(value, arrays, 0)
    header = msgspec.json.encode(message)
    stream.write(len(header).to_bytes(8, "little") + header)
    for array in arrays:
        stream.write(array.reshape(-1).view(np.uint8).data)
    stream.flush()


def receive(
    stream: IO[bytes],
    decoder: msgspec.json.Decoder[Message],
    on_arrival: Callable[[], object] = lambda: None,
) -> tuple[Message, Any]:
    """The next message and its value. Raises EOFError if the other side has gone."""
    length = int.from_bytes(_read(stream, 8).tobytes(), "little")
    on_arrival()
    if length > MAX_JSON_BYTES:
        raise ProtocolError("the message is too long")
    try:
        message = decoder.decode(_read(stream, length).data)
        return message, _ArrayReader(stream).restore(message.value)
    except (msgspec.MsgspecError, ValueError, RecursionError) as error:
        raise ProtocolError(str(error)) from error


def arrays_in(value: object) -> list[NDArray[Any]]:
    """The arrays that `send` would send for this value."""
    arrays: list[NDArray[Any]] = []
    _describe(value, arrays, 0)
    return arrays


def described_dtype(dtype: np.dtype[Any]) -> str | list[Member] | None:
    """None if such cells cannot cross."""
    if not dtype.names:
        return dtype.newbyteorder("<").str if dtype.kind in "biufc" else None
    members = [(name, described_dtype(dtype[name].base), dtype[name].shape) for name in dtype.names]
    known = [Member(name, kind, list(shape)) for name, kind, shape in members if kind]
    return known if len(known) == len(members) else None


def dtype_from(described: str | list[Member]) -> np.dtype[Any]:
    if isinstance(described, str):
        return np.dtype(described)
    return np.dtype([(item.name, dtype_from(item.dtype), tuple(item.shape)) for item in described])


def _describe(value: object, arrays: list[NDArray[Any]], depth: int) -> Value:
    if value is None or isinstance(value, bool | np.bool_):
        return value if value is None else bool(value)
    if isinstance(value, str):
        return plain(value)
    if isinstance(value, numbers.Integral) and abs(int(value)) < 2**63:
        return int(value)
    if isinstance(value, float | np.floating):
        return Real(repr(float(value)))
    if isinstance(value, np.void):
        value = np.asarray(value)
    if isinstance(value, np.ndarray):
        if (described := described_dtype(value.dtype)) is None:
            return Opaque(f"array of {value.dtype.name}")
        if value.nbytes + sum(array.nbytes for array in arrays) > MAX_ARRAY_BYTES:
            return Opaque(f"array of more than {MAX_ARRAY_BYTES >> 30} GiB")
        arrays.append(np.asarray(value, dtype_from(described), order="C"))
        return Array(described, list(value.shape))
    if isinstance(value, tuple | list | Mapping) and len(value) <= MAX_ITEMS and depth < MAX_DEPTH:
        if isinstance(value, Mapping):
            named = {plain(str(key)): item for key, item in value.items()}
            return Fields({key: _describe(item, arrays, depth + 1) for key, item in named.items()})
        return Items([_describe(item, arrays, depth + 1) for item in value])
    return Opaque(type(value).__name__)


class _ArrayReader:
    def __init__(self, stream: IO[bytes]) -> None:
        self._stream = stream
        self._allowance = MAX_ARRAY_BYTES

    def restore(self, value: Value) -> Any:
        match value:
            case Array(described, shape):
                dtype = dtype_from(described)
                nbytes = math.prod(shape) * dtype.itemsize
                self._allowance -= nbytes
                if self._allowance < 0:
                    raise ProtocolError("the arrays are too large")
                return _read(self._stream, nbytes).view(dtype).reshape(shape)
            case Real(text):
                return float(text)
            case Items(items):
                return tuple(self.restore(item) for item in items)
            case Fields(fields):
                return {key: self.restore(item) for key, item in fields.items()}
        return value


def _read(stream: Any, nbytes: int) -> NDArray[np.uint8]:
    buffer = np.empty(nbytes, np.uint8)
    if nbytes and stream.readinto(buffer) != nbytes:
        raise EOFError
    return buffer

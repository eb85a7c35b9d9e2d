"""Subscripts. Integers and slices give views; an array of indices wraps around at the ends."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from grader.vgpu.frontends.cupy import copying, streams
from grader.vgpu.frontends.cupy.api import LookAlike
from grader.vgpu.frontends.cupy.array import SCALARS, ndarray, shared, view_of
from grader.vgpu.frontends.cupy.operation import Operation, require_set
from grader.vgpu.frontends.cupy.session import Refusal, checking_input, entry


@entry
def getitem(array: ndarray, key: Any) -> Any:
    parts = _parts(key)
    if _is_basic(parts):
        return _sliced(array, parts)

    def gather(source: NDArray[Any], indices: list[Any]) -> Any:
        return source[_wrapped(indices, source.shape)]

    return Operation("cupy_take", gather, array, parts, flow="moves").run()


@entry
def setitem(array: ndarray, key: Any, value: Any) -> None:
    parts = _parts(key)
    if not _is_basic(parts):
        scatter("cupy_scatter_update", array, parts, value, np.ndarray.__setitem__, "moves")
    elif (source := shared(value)) is None:
        copying.fill(_sliced(array, parts), value)
    elif source._view.__array_interface__ != (
        (target := _sliced(array, parts))._view.__array_interface__
    ):  # `x[1:] += 1` ends by assigning the slice to itself
        copying.assign(target, source)


def at(ufunc: np.ufunc, array: ndarray, key: Any, value: Any) -> None:
    scatter(f"cupy_scatter_{ufunc.__name__}", array, _parts(key), value, ufunc.at, "mixes")


def scatter(
    name: str, array: ndarray, parts: list[Any], value: Any, put: Callable[..., None], flow: Any
) -> None:
    def compute(values: list[Any], indices: list[Any]) -> NDArray[Any]:
        result: NDArray[Any] = values[0].copy()
        key = _wrapped(indices, result.shape)
        masks = [index.size for index in key if getattr(index, "dtype", None) == np.bool_]
        operation.threads = max([result[key].size, *masks])
        put(result, key, values[1])
        return result

    value = value if isinstance(value, SCALARS) else copying.asarray(value)
    operation = Operation(name, compute, [array, value], parts, flow=flow, out=(array,))
    operation.run()


def _parts(key: Any) -> list[Any]:
    parts = [_part(part) for part in (key if isinstance(key, tuple) else (key,))]
    if any(isinstance(part, ndarray) and part.dtype == np.bool_ for part in parts):
        streams.get_current_stream().synchronize()  # the host must learn how many cells are chosen
    return parts


def _part(part: Any) -> Any:
    if part is None or part is Ellipsis or isinstance(part, bool | np.bool_):
        return part
    if isinstance(part, slice):
        return slice(*map(_bound, (part.start, part.stop, part.step)))
    if isinstance(part, SCALARS):
        return _bound(part)
    if not (isinstance(part, list | tuple | range | np.ndarray) or shared(part) is not None):
        raise Refusal(IndexError(f"Invalid index type: {type(part)}"))
    indices = copying.asarray(part)
    if not indices.size and not hasattr(part, "dtype"):
        return ndarray(indices.shape, np.int64)
    if indices.dtype.kind not in "biu":
        raise Refusal(IndexError("arrays used as indices must be of integer or boolean type."))
    require_set(indices, "subscript")
    return indices


def _bound(bound: Any) -> int | None:
    if isinstance(bound, ndarray):
        require_set(bound, "subscript")
    with checking_input():
        return None if bound is None else int(bound)


def _is_basic(parts: list[Any]) -> bool:
    return not any(isinstance(part, ndarray | bool | np.bool_) for part in parts)


def _sliced(array: ndarray, parts: list[Any]) -> ndarray:
    rest = [] if Ellipsis in parts else [Ellipsis]  # so that one cell is a view too
    with checking_input():
        return view_of(array, array._view[(*parts, *rest)])


def _wrapped(parts: list[Any], shape: tuple[int, ...]) -> tuple[Any, ...]:
    def axes_used(part: Any) -> int:
        if part is None or part is Ellipsis or isinstance(part, bool | np.bool_):
            return 0
        return int(part.ndim) if getattr(part, "dtype", None) == np.bool_ else 1

    skipped = len(shape) - sum(map(axes_used, parts))
    wrapped, axis = [], 0
    for part in parts:
        is_numbers = isinstance(part, np.ndarray) and part.dtype != np.bool_
        extent = shape[axis] if is_numbers and 0 <= axis < len(shape) else 0
        wrapped.append(np.asarray(part.astype(np.int64) % extent) if extent else part)
        axis += skipped if part is Ellipsis else axes_used(part)
    np.broadcast_shapes(*(p.shape for p in wrapped if getattr(p, "dtype", None) == np.int64))
    return tuple(wrapped)


class flatiter(LookAlike):
    _real = "cupy.flatiter"

    def __init__(self, a: ndarray) -> None:
        self.base = a

    def __len__(self) -> int:
        return int(self.base.size)

    @entry
    def __getitem__(self, key: Any) -> Any:
        cells = self._cells(key)
        return Operation("cupy_take", lambda x, _: x[cells], self.base, flow="moves").run()

    @entry
    def __setitem__(self, key: Any, value: Any) -> None:
        cells = self._cells(key)

        def put(target: NDArray[Any], _: object, values: Any) -> None:
            target[cells] = np.resize(values, np.shape(cells[0]))

        scatter("cupy_flatiter_setitem", self.base, [Ellipsis], value, put, "moves")

    def _cells(self, key: Any) -> tuple[Any, ...]:
        if key is not Ellipsis and not isinstance(key, int | np.integer | slice):
            raise Refusal(IndexError("unsupported iterator index"))
        with checking_input():
            return np.unravel_index(np.arange(len(self))[key], self.base.shape)

"""Lays out a check's arguments for a C function, and makes its answer from what it wrote."""

import ctypes
import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from grader.model import extents
from grader.model.codes import Code
from grader.model.errors import UsageError
from grader.model.extents import RETURNED
from grader.model.finding import Finding
from grader.model.interface import ANY_SHAPE, Interface, Part
from grader.worker.compilers.commands import Refusal
from grader.worker.native.harness import Harness

_ALIGNMENT = 16  # what malloc promises


class Frame:
    """The memory of one call. With a harness, every array is a fenced copy."""

    def __init__(
        self, interface: Interface, arguments: tuple[Any, ...], harness: Harness | None
    ) -> None:
        self._interface = interface
        self._harness = harness
        self._given: dict[str, NDArray[Any]] = {}
        self._numbers: dict[str, Any] = {}  # the scalars and the extents
        self._fenced: list[int] = []
        self.arrays: dict[str, NDArray[Any]] = {}
        types = {parameter.name: parameter.type for parameter in interface.parameters}
        types |= {} if interface.result == "void" else {RETURNED: interface.result}
        self._dtypes = {name: interface.dtype_of(type_) for name, type_ in types.items()}
        self._read(arguments)
        for name, given in self._given.items():
            dtype = self._dtypes[name].base
            if harness or given.dtype != dtype:  # a structure crosses without its padding
                self.arrays[name] = self._new(given.shape, dtype)
                self.arrays[name][...] = given
            else:
                self.arrays[name] = given
        for name in (name for name in types if name in self._numbers):
            self.arrays[name] = np.array(self._numbers[name], self._dtypes[name].base)
        for part in (part for part in interface.outputs if part.name not in self.arrays):
            dtype = self._dtypes[part.name]
            self.arrays[part.name] = self._new(self._room_for(part) + dtype.shape, dtype.base)

    @property
    def cells(self) -> list[NDArray[Any]]:
        """What each of the entry's slots points at."""
        return [self.arrays[name] for name in self._dtypes]

    @property
    def slots(self) -> list[int]:
        return [array.ctypes.data for array in self.cells]

    @property
    def inputs(self) -> list[int]:
        """The addresses of the arrays that the function should leave alone."""
        return [self.arrays[name].ctypes.data for name in self._read_only]

    @property
    def outputs(self) -> list[range]:
        """The addresses of the arrays that the function is to fill."""
        names = (part.name for part in self._interface.outputs if part.name != RETURNED)
        arrays = (self.arrays[name] for name in names if name not in self._read_only)
        return [range(array.ctypes.data, array.ctypes.data + array.nbytes) for array in arrays]

    def is_given(self, name: str) -> bool:
        return name in self._given or name in self._numbers

    def name_of(self, address: int) -> str | None:
        return next((n for n, array in self.arrays.items() if array.ctypes.data == address), None)

    def answer(self) -> Any:
        """The caller's inputs also get any change that was made to their copies."""
        self._copy_inputs_back()
        items: list[Any] = []
        for part in self._interface.outputs:
            cells = self.arrays[part.name][self._used_of(part)]
            cells = cells.copy() if self._harness else cells
            if part.keys:
                items.append(dict(zip(part.keys, cells.tolist(), strict=True)))
            else:
                items.append(cells if cells.ndim else cells[()])
        return items[0] if len(items) == 1 and self._interface.answer else tuple(items)

    def close(self) -> None:
        if self._harness:
            self._copy_inputs_back()
            for address in self._fenced:
                self._harness.release(address)

    @property
    def _read_only(self) -> list[str]:
        return [name for name in self._given if name not in self._interface.updated]

    def _copy_inputs_back(self) -> None:
        for name in self._read_only:
            if self._given[name] is not self.arrays[name]:
                self._given[name][...] = self.arrays[name]

    def _read(self, arguments: tuple[Any, ...]) -> None:
        parts, sizes = self._interface.inputs, list[tuple[str, str, int]]()
        if len(arguments) != len(parts):
            raise UsageError(f"[native] has {len(parts)} arguments, and a check gave more or less.")
        for part, value in zip(parts, arguments, strict=True):
            if part.extents is None:
                self._numbers[part.name] = value
                continue
            shape = self._shape_of(part, value)
            self._given[part.name] = value
            if part.extents != ANY_SHAPE:
                sizes += ((part.name, *pair) for pair in zip(part.extents, shape, strict=True))
        for _, extent, size in sorted(sizes, key=lambda each: len(extents.names_in(each[1]))):
            self._numbers |= extents.solved(extent, size, self._numbers)
        for name, extent, size in sizes:
            is_known = extents.names_in(extent) <= self._numbers.keys()
            if not is_known or extents.value_of(extent, self._numbers) != size:
                raise UsageError(f"A check's {name} has another {extent} than [native].")

    def _shape_of(self, part: Part, value: object) -> tuple[int, ...]:
        """Without the last axis that a vector type adds."""
        wanted = self._dtypes[part.name]
        if isinstance(value, np.ndarray) and _fits(value.dtype, wanted.base):
            axes = value.ndim - wanted.ndim
            is_any = part.extents == ANY_SHAPE
            if value.shape[axes:] == wanted.shape and (is_any or axes == len(part.extents or ())):
                return tuple(value.shape[:axes])
        lanes = f" with a last axis of {wanted.shape[0]}" if wanted.shape else ""
        kind = f"the fields {', '.join(wanted.names)}" if wanted.names else wanted.base.name
        raise UsageError(
            f"A check's {part.name} does not fit the signature in [native]. It should be "
            f"{part.name}[{', '.join(part.extents or ())}] of {kind}{lanes}."
        )

    def _room_for(self, part: Part) -> tuple[int, ...]:
        """An extent that the call itself decides gets as many cells as the largest input has."""
        most = max((array.size for array in self._given.values()), default=0)
        numbers = dict.fromkeys(self._dtypes, most) | self._numbers
        return tuple(extents.value_of(extent, numbers) for extent in part.extents or ())

    def _used_of(self, part: Part) -> tuple[Any, ...]:
        if part.extents in (None, ANY_SHAPE):
            return (...,)
        decided = {name: cells.flat[0] for name, cells in self.arrays.items() if cells.size == 1}
        sizes = [extents.value_of(extent, decided | self._numbers) for extent in part.extents or ()]
        for size, room in zip(sizes, self.arrays[part.name].shape, strict=False):
            if not 0 <= size <= room:
                message = f"The function says that {part.name} has {size:,} cells, of {room:,}."
                raise Refusal(Finding(code=Code.WRONG_RESULT, message=message))
        return (*map(slice, sizes), ...)

    def _new(self, shape: tuple[int, ...], dtype: np.dtype[Any]) -> NDArray[Any]:
        if not self._harness:
            return np.zeros(shape, dtype) if dtype.names else np.empty(shape, dtype)
        nbytes = math.prod(shape) * dtype.itemsize
        self._fenced.append(self._harness.allocate(nbytes, _ALIGNMENT))
        memory = memoryview((ctypes.c_uint8 * nbytes).from_address(self._fenced[-1]))
        return np.frombuffer(memory, dtype).reshape(shape)


def _fits(given: np.dtype[Any], wanted: np.dtype[Any]) -> bool:
    """Text is bytes to Python, and `char` to C."""
    if wanted.names:
        return given.names == wanted.names
    return given == wanted or (wanted == np.int8 and given == np.uint8)

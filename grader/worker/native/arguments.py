"""Lays out a check's arguments for a C function, and makes its answer from what it wrote."""

import ctypes
from typing import Any

import numpy as np
from numpy.typing import NDArray

from grader.model.errors import UsageError
from grader.model.interface import RETURNED, TYPES, Interface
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
        self._fenced: list[int] = []
        self.arrays: dict[str, NDArray[Any]] = {}
        types = {parameter.name: TYPES[parameter.type] for parameter in interface.parameters}
        numbers = self._read(arguments, types)
        for name, given in self._given.items():
            self.arrays[name] = self._new(given.shape, types[name]) if harness else given
            if harness:
                self.arrays[name][...] = given
        for part in interface.outputs:
            shape = tuple(int(numbers.get(extent, extent)) for extent in part.extents or ())
            dtype = types.get(part.name) or TYPES[interface.result]
            self.arrays[part.name] = self._new(shape, dtype)
        self._scalars = {n: np.array(numbers[n], types[n]) for n in types if n not in self.arrays}

    @property
    def cells(self) -> list[NDArray[Any]]:
        """What each of the entry's slots points at."""
        cells = self.arrays | self._scalars
        names = [parameter.name for parameter in self._interface.parameters]
        return [cells[name] for name in (*names, RETURNED) if name in cells]

    @property
    def slots(self) -> list[int]:
        return [array.ctypes.data for array in self.cells]

    @property
    def inputs(self) -> list[int]:
        return [self.arrays[name].ctypes.data for name in self._given]

    @property
    def outputs(self) -> list[range]:
        """The addresses of the arrays that the function is to fill."""
        names = (part.name for part in self._interface.outputs if part.name != RETURNED)
        arrays = (self.arrays[name] for name in names)
        return [range(array.ctypes.data, array.ctypes.data + array.nbytes) for array in arrays]

    def name_of(self, address: int) -> str | None:
        return next((n for n, array in self.arrays.items() if array.ctypes.data == address), None)

    def answer(self) -> Any:
        items: list[Any] = []
        for part in self._interface.outputs:
            cells = self.arrays[part.name].copy() if self._harness else self.arrays[part.name]
            if part.keys:
                items.append(dict(zip(part.keys, cells.tolist(), strict=True)))
            else:
                items.append(cells if cells.ndim else cells[()])
        return tuple(items) if len(items) > 1 else items[0]

    def close(self) -> None:
        """The caller's arrays get any change that was made to their copies."""
        if self._harness:
            for name, given in self._given.items():
                given[...] = self.arrays[name]
            for address in self._fenced:
                self._harness.release(address)

    def _read(self, arguments: tuple[Any, ...], types: dict[str, str]) -> dict[str, Any]:
        """The scalars and the extents, by name."""
        numbers: dict[str, Any] = {}
        parts = self._interface.inputs
        if len(arguments) != len(parts):
            raise UsageError(f"[native] has {len(parts)} arguments, and a check gave more or less.")
        for part, value in zip(parts, arguments, strict=True):
            if part.extents is None:
                numbers[part.name] = value
                continue
            is_array = isinstance(value, np.ndarray) and value.ndim == len(part.extents)
            if not is_array or value.dtype != types[part.name]:
                raise UsageError(f"A check's {part.name} does not fit the signature in [native].")
            self._given[part.name] = value
            for extent, size in zip(part.extents, value.shape, strict=True):
                if int(numbers.setdefault(extent, extent if extent.isdecimal() else size)) != size:
                    raise UsageError(f"A check's {part.name} has another {extent} than [native].")
        return numbers

    def _new(self, shape: tuple[int, ...], dtype: str) -> NDArray[Any]:
        if not self._harness:
            return np.empty(shape, dtype)
        nbytes = int(np.prod(shape)) * np.dtype(dtype).itemsize
        self._fenced.append(self._harness.allocate(nbytes, _ALIGNMENT))
        memory = memoryview((ctypes.c_uint8 * nbytes).from_address(self._fenced[-1]))
        return np.frombuffer(memory, dtype).reshape(shape)

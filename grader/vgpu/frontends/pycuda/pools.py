"""Memory pools, which only keep the books.

Every block is new memory of its exact size, so that a read of an unset cell, or past the end,
shows whatever the pool would have held.
"""

import weakref
from collections import Counter
from typing import Any

from numpy.typing import NDArray

from grader.vgpu.frontends.cupy.session import entry
from grader.vgpu.frontends.pycuda import memory
from grader.vgpu.frontends.pycuda.errors import unsigned
from grader.vgpu.frontends.pycuda.names import look_alike


class _Pool:
    def __init__(self) -> None:
        self._active: Counter[int] = Counter()  # blocks by their size
        self._held: Counter[int] = Counter()
        self._is_holding = True

    active_blocks = property(lambda self: self._active.total())
    held_blocks = property(lambda self: self._held.total())
    active_bytes = property(lambda self: sum(self._active.elements()))
    managed_bytes = property(lambda self: self.active_bytes + sum(self._held.elements()))

    def free_held(self) -> None:
        self._held.clear()

    def stop_holding(self) -> None:
        self._is_holding = False
        self.free_held()

    def _lend(self, owner: Any, nbytes: int) -> None:
        self._active[nbytes] += 1
        self._held[nbytes] = max(self._held[nbytes] - 1, 0)
        weakref.finalize(owner._allocation, self._take_back, nbytes)

    def _take_back(self, nbytes: int) -> None:
        self._active[nbytes] -= 1
        self._held[nbytes] += self._is_holding


class PooledDeviceAllocation(memory.DeviceAllocation):
    _nbytes: int

    def __len__(self) -> int:
        return self._nbytes


@look_alike
class DeviceMemoryPool(_Pool):
    @entry
    def allocate(self, nbytes: int, /) -> PooledDeviceAllocation:
        block = PooledDeviceAllocation()
        block._nbytes = unsigned(nbytes, "The number of bytes")
        block._take("cuMemAlloc", nbytes or 1, "device")
        self._lend(block, nbytes)
        return block


class PageLockedAllocator:
    def __init__(self, flags: int = 0, /) -> None:
        """All page-locked memory is alike here."""


@look_alike
class PageLockedMemoryPool(_Pool):
    def __init__(self, allocator: PageLockedAllocator | None = None, /) -> None:
        super().__init__()

    @entry
    def allocate(self, shape: Any, dtype: Any, order: Any = "C") -> NDArray[Any]:
        array = memory.pagelocked_empty(shape, dtype, order)
        self._lend(array.base, array.nbytes)
        return array

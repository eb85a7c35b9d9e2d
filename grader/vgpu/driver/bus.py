"""Counts the times that data crosses the bus with no copy asked for."""

from collections import Counter
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray

from grader.model.finding import Location
from grader.model.trace import SCALAR_BYTES, Crossings, MemoryKind
from grader.vgpu.driver.memory import WORD, Allocation

Mask = NDArray[np.bool_]  # by word


class Bus:
    """Mapped memory crosses whenever a kernel uses it, and managed memory when it changes sides.

    The host's reads cannot be seen, and nor can a write that changes nothing.
    """

    def __init__(self) -> None:
        self._launched_at = WeakKeyDictionary[Allocation, Location | None]()
        self._times = Counter[tuple[MemoryKind, Location | None, bool, int]]()

    @property
    def crossings(self) -> list[Crossings]:
        return [Crossings(*key, times) for key, times in self._times.items()]

    def launched(self, allocation: Allocation, used: Mask, where: Location | None) -> None:
        """Of memory that the host can see. Pinned memory that a kernel reaches is mapped too."""
        if not used.any():
            return
        if allocation.kind == "managed":
            self._launched_at[allocation] = where
        else:
            self._count("mapped", allocation, used, where)

    def host_wrote(self, allocation: Allocation, changed: Mask) -> None:
        if allocation in self._launched_at:
            self._count("managed", allocation, changed, self._launched_at.pop(allocation))

    def _count(
        self, memory: MemoryKind, array: Allocation, words: Mask, where: Location | None
    ) -> None:
        is_scalar = int(words.sum()) * WORD <= SCALAR_BYTES
        self._times[memory, where, is_scalar, array.data.size] += 1

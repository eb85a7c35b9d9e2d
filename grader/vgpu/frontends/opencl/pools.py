"""The allocators of `pyopencl.tools`. A pool keeps nothing, so that its memory starts unset too."""

import weakref
from typing import Any

import pyopencl as cl

from grader.vgpu.frontends.opencl import hooks
from grader.vgpu.frontends.opencl.buffers import Buffer


class AllocatorBase:
    context: Any
    flags: int

    def __call__(self, size: int) -> Buffer | None:
        return Buffer(self.context, self.flags, size) if size else None


class DeferredAllocator(AllocatorBase):
    def __init__(self, context: Any, mem_flags: int = cl.mem_flags.READ_WRITE) -> None:
        self.context, self.flags = context, mem_flags


class ImmediateAllocator(AllocatorBase):
    def __init__(self, queue: Any, mem_flags: int = cl.mem_flags.READ_WRITE) -> None:
        self.context, self.flags = queue.context, mem_flags


class PooledBuffer(Buffer):
    def bind_to_queue(self, queue: Any) -> None:
        """This matters only for SVM, here as in PyOpenCL."""

    def unbind_from_queue(self) -> None:
        """Likewise."""


_BinnedPool = hooks.original("_TestMemoryPool")


class MemoryPool:
    held_blocks = 0

    def __init__(self, allocator: AllocatorBase, leading_bits_in_bin_id: int = 4) -> None:
        self._allocator = allocator
        self._given: weakref.WeakSet[PooledBuffer] = weakref.WeakSet()
        bins = _BinnedPool(leading_bits_in_bin_id)
        self.bin_number, self.alloc_size = bins.bin_number, bins.alloc_size

    def allocate(self, size: int) -> PooledBuffer | None:
        if not size:
            return None
        buffer = PooledBuffer(self._allocator.context, self._allocator.flags, size)
        self._given.add(buffer)
        return buffer

    __call__ = allocate

    @property
    def active_blocks(self) -> int:
        return len(self._active)

    @property
    def active_bytes(self) -> int:
        return sum(buffer.size for buffer in self._active)

    managed_bytes = active_bytes

    def free_held(self) -> None:
        """Nothing is held."""

    stop_holding = free_held

    @property
    def _active(self) -> list[PooledBuffer]:
        return [buffer for buffer in self._given if buffer._storage]

"""Runs one launch through the runtime."""

import ctypes
import math
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from grader.model.trace import Dim3, Work
from grader.vgpu.errors import Halt, Unsupported
from grader.vgpu.launch import LaunchRequest
from grader.vgpu.memory import Memory
from grader.vgpu.observer import Observer
from grader.vgpu.program import DYNAMIC_SHARED_REGION
from grader.vgpu.runtime import layout
from grader.vgpu.runtime.jit import jit
from grader.vgpu.sites import SITE_LIMIT

# Work is limited in steps (see layout.py), not seconds, so a slow laptop gives the same verdict.
BLOCK_STEPS = 5_000_000_000
CALL_STEPS = 40_000_000_000
MAX_LOCAL_BYTES = 32 << 10

_Notify = ctypes.CFUNCTYPE(None, *[ctypes.c_uint64] * 4)
_COUNTERS = ("steps", "arithmetic", "effort", "busiest_thread", "busiest_block")
_NEVER = -1  # the largest unsigned stamp


def execute(request: LaunchRequest, memory: Memory, observer: Observer, allowance: int) -> Work:
    program, runtime = request.program, jit()
    memory.require_granularity(program.smallest_access)
    memory.activate()
    # These locals keep alive the buffers that the runtime points into.
    block_memory = _BlockMemory(request, memory)
    arguments = np.frombuffer(b"".join(request.arguments) + bytes(8), np.uint8)
    frames = np.zeros(request.threads * program.frame_bytes + 8, np.uint8)
    failures: list[BaseException] = []

    def notify(event: int, site: int, first: int, second: int) -> None:
        try:
            observer.hear(layout.Event(event), site, first, second)
        except BaseException as error:  # it cannot pass through machine code
            failures.append(error)

    callback = _Notify(notify)
    runtime.array("coordinates", ctypes.c_int64, request.threads, 3)[:] = _threads(request.block)
    runtime.array("states", ctypes.c_int32, layout.MAX_THREADS)[:] = layout.State.DONE
    runtime.array("unset_loads", ctypes.c_uint8, SITE_LIMIT)[:] = 0
    runtime.set(
        kernel=program.entry,
        arguments=arguments.ctypes.data,
        frames=frames.ctypes.data,
        frame_bytes=program.frame_bytes,
        block_threads=request.threads,
        dynamic_shared_bytes=request.shared_bytes,
        block_marks=block_memory.marks.ctypes.data,
        block_cells=block_memory.marks.size,
        block_allowance=BLOCK_STEPS,
        launch_allowance=allowance,
        notify=ctypes.cast(callback, ctypes.c_void_p).value or 0,
        device_floor=_NEVER if program.has_own_locks else next_stamp(),
        **{f"grid_dim_{axis}": size for axis, size in zip("xyz", request.grid, strict=True)},
        **{f"block_dim_{axis}": size for axis, size in zip("xyz", request.block, strict=True)},
        **dict.fromkeys((*_COUNTERS, "halt_state", "reported"), 0),
    )
    blocks_run = ctypes.CFUNCTYPE(ctypes.c_int64)(runtime.function("run_grid"))()
    memory.clear_block_regions()
    if failures:
        raise failures[0]
    if state := runtime["halt_state"]:
        raise Halt(observer.halted(layout.State(state), BLOCK_STEPS))
    if blocks_run < math.prod(request.grid) or runtime["steps"] > allowance:
        raise Unsupported(f"more than {CALL_STEPS:,} steps in one call")
    return Work(*(runtime[name] for name in _COUNTERS))


def next_stamp() -> int:
    """No stamp so far reaches this, and those of the next launch all do."""
    return jit()["now"] + layout.TICK


@lru_cache(maxsize=64)
def _threads(block: Dim3) -> NDArray[np.int64]:
    """Each thread's x, y and z, with x running fastest."""
    return np.indices(block[::-1]).reshape(3, -1)[::-1].T.copy()


class _BlockMemory:
    """Shared and local arrays. Blocks take turns, so one set serves them all."""

    def __init__(self, request: LaunchRequest, memory: Memory) -> None:
        if request.program.static_bytes("local") > MAX_LOCAL_BYTES:
            raise Unsupported(f"more than {MAX_LOCAL_BYTES >> 10} KiB of local arrays a thread")
        arrays = [(DYNAMIC_SHARED_REGION, request.shared_bytes, False)] + [
            (region, variable.nbytes, variable.space == "local")
            for region, variable in request.program.block_variables.items()
        ]
        placed, total = [], 0
        for region, nbytes, is_local in arrays:
            padded = -(-nbytes // 16) * 16
            placed.append((region, total, nbytes, padded if is_local else 0))
            total += padded * (request.threads if is_local else 1)
        self.data = np.zeros(total, np.uint8)
        self.marks = np.zeros(total // memory.cell_bytes, np.uint16)
        self.stamps = np.zeros((self.marks.size, 2), np.int64)
        for region, start, nbytes, stride in placed:
            cell = start // memory.cell_bytes
            memory.set_region(
                region,
                self.data.ctypes.data + start,
                self.marks.ctypes.data + cell * self.marks.itemsize,
                self.stamps.ctypes.data + cell * 2 * self.stamps.itemsize,
                nbytes,
                stride,
            )

"""Turns what the runtime sees during a launch into findings."""

import ctypes
import math

import numpy as np
from numpy.typing import NDArray

from grader.model.finding import Finding, Location, mention
from grader.model.text import count, plain
from grader.model.trace import rank
from grader.vgpu import printing
from grader.vgpu.errors import Halt, Unsupported
from grader.vgpu.findings import Findings
from grader.vgpu.launch import LaunchRequest
from grader.vgpu.runtime import layout
from grader.vgpu.runtime.layout import Event, State
from grader.vgpu.shift import Core
from grader.vgpu.sites import SITE_LIMIT

_HEAP_BYTES = 8 << 20  # what a driver gives `malloc` in kernels
_HOST_ADDRESSES = range(1 << 32, layout.BLOCK_REGIONS << layout.OFFSET_BITS)
_RACE_VERBS = {
    Event.READ_AFTER_WRITE: ("read", "wrote"),
    Event.WRITE_AFTER_READ: ("overwrote", "read"),
    Event.WRITE_AFTER_WRITE: ("overwrote", "wrote"),
}
# Which access we saw first is only our schedule, so the hint asks about both orders.
_SHARED_RACE_HINT = (
    "Threads run in any order, even within a warp. Has the cell been written before others "
    "read it? Have they all finished with it before it is written again?"
)
_DEVICE_RACE_HINT = (
    "Threads run in any order, and a barrier holds only one block. "
    "Within a launch, a cell that one thread writes should be left alone by all the others."
)


class Observer:
    """Listens to one core. `codes` is shared by all the observers of a launch."""

    def __init__(
        self,
        request: LaunchRequest,
        launched_at: Location | None,
        findings: Findings,
        codes: set[str],
        core: Core,
    ) -> None:
        self._request = request
        self._launched_at = launched_at
        self._findings = findings
        self._codes = codes
        self._core = core
        self._memory = core.memory

    def hear(self, event: Event, site: int, first: int, second: int) -> int | None:
        match event:
            case Event.UNSET_LOAD:
                return self._findings.unset_mark(self._unset_load(site, first))
            case Event.UNSET_USE:
                self._once(self._findings.unset_load([first]))
            case Event.DIVERGENCE:
                self._once(self._divergence(first, second))
            case Event.STRAY_READ | Event.STRAY_WRITE:
                verb = "read" if event is Event.STRAY_READ else "wrote"
                self._once(self._stray(verb, site, first, second))
            case Event.WRAPPED_INDEX:
                self._once(self._wrapped(site, first))
            case Event.MISALIGNED:
                self._once(self._misaligned(site, first, second))
            case Event.FAILED_ASSERTION:
                claim = plain(printing.text_at(self._core, first), 200)
                message = f"{self._who()} failed the assertion `{claim}`."
                raise Halt(Finding(code="crash", message=message).at(self._place(site)))
            case _ if event in _RACE_VERBS:
                self._once(self._race(event, site, first, second))
            case _:
                return self._serve(event, first, second)
        return None

    def _serve(self, event: Event, first: int, second: int) -> int | None:
        if event is Event.PRINT:
            printing.print_from_kernel(self._core, first, second)
        elif event is Event.MALLOC:
            return self._memory.allocate(first, "device").address if first <= _HEAP_BYTES else 0
        elif allocation := self._memory.owner(first):
            (self._memory.free if event is Event.FREE else self._memory.add_readers)(allocation)
        return None

    def deserted(self, waiting: int, pause_sites: NDArray[np.int32]) -> None:
        blocks = math.prod(self._request.grid)
        finding = Finding(
            code="divergent-barrier",
            message=f"{waiting} of the {blocks} blocks wait here for the whole grid, but the "
            "others have ended. On a GPU this hangs.",
            hint="Every block must reach a grid's barrier, also one with no work left.",
        )
        self._once(finding.at(self._place(int(pause_sites[0]))))

    def halted(self, state: State, limit: int) -> Finding:
        where = self._paused_at(self._core["thread"])
        if state is State.TOO_DEEP:
            raise Unsupported(f"recursion deeper than {layout.MAX_DEPTH} calls")
        if state is State.TRAPPED:
            return Finding(code="crash", message=f"{self._who()} aborted the kernel.").at(where)
        return Finding(
            code="timeout",
            message=f"{self._who()} was still in this loop when its block reached the limit "
            f"of {limit:,} steps.",
            hint="Does the loop end for every thread? Check that its counter moves on each turn.",
        ).at(where)

    def _once(self, finding: Finding | None) -> None:
        """One slip makes many threads fail at several lines. The first says enough."""
        if finding and finding.code not in self._codes:
            self._codes.add(finding.code)
            self._findings.report(finding)

    def _stray(self, verb: str, site: int, address: int, width: int) -> Finding:
        name, who = self._array_name(address), self._who()
        hint = "Work out the largest index that each thread can reach, and what guards it."
        if tag := address >> layout.TAG_SHIFT & layout.TAGS:
            notes = self._core.array("stray_notes", ctypes.c_int64, layout.TAGS, 4)
            index, extent, axis, axes = map(int, notes[(tag - 1) % layout.TAGS])
            if axes == 1 and name.isidentifier():
                message = (
                    f"{who} {verb} {name}[{index}], but {name} has {count(extent, 'element')}."
                )
            else:
                message = (
                    f"{who} {verb} index {index} on axis {axis} of {name}, "
                    f"but that axis has length {extent}."
                )
            hint = self._surplus_hint(address, index, extent) or hint
        elif size := self._core.size_of(address):
            index, extent = layout.split(address)[1] // width, size // width
            message = (
                f"{who} {verb} element {index} of {name}, which has "
                f"{count(extent, 'element')} of {count(width, 'byte')}."
            )
            hint = self._surplus_hint(address, index, extent) or hint
            if size < width:
                hint = f"The array has {count(size, 'byte')} in all. An allocation counts bytes."
        elif address in _HOST_ADDRESSES:
            if self._memory.host_place(address):
                raise Unsupported("a pointer to managed or mapped memory that is stored in memory")
            known = {item.address: item.name for item in self._request.arrays}
            nearest = max((start for start in known if start <= address), default=0)
            through = f", through {known[nearest]}" if nearest in _HOST_ADDRESSES else ""
            message = f"{who} {verb} ordinary host memory{through}, which a kernel cannot reach."
            hint = "Was the kernel given the host's pointer, in place of that of its device copy?"
        else:
            message = f"{who} {verb} memory that is not allocated, or that has been freed."
        return Finding(code="out-of-bounds", message=message, hint=hint).at(self._place(site))

    def _wrapped(self, site: int, address: int) -> Finding:
        return Finding(
            code="negative-index",
            severity="advice",
            message=f"{self._who()} used a negative index into {self._array_name(address)}. "
            "Numba counts that from the end, so it reached the far side of the array.",
            hint="Is that meant? In CUDA C the same access would leave the array.",
        ).at(self._place(site))

    def _misaligned(self, site: int, address: int, width: int) -> Finding:
        return Finding(
            code="out-of-bounds",
            message=f"{self._who()} used {width} bytes at byte {layout.split(address)[1]:,} of "
            f"{self._array_name(address)}, which is not a multiple of {width}.",
            hint="A GPU refuses an access that is not aligned to its own width. "
            "Look for a pointer that is cast to a wider type.",
        ).at(self._place(site))

    def _surplus_hint(self, address: int, index: int, extent: int) -> str:
        """The usual cause: the grid is rounded up, and the index is the thread's own."""
        request, runtime = self._request, self._core
        if self._memory.owner(address) is None:
            return ""
        for axis, thread in enumerate(self._coordinates(runtime["thread"])):
            launched = request.grid[axis] * request.block[axis]
            own = runtime[f"block_{'xyz'[axis]}"] * request.block[axis] + thread
            if own == index >= extent:
                along = f" along {'xyz'[axis]}" if rank(request.grid, request.block) > 1 else ""
                return (
                    f"You launched {launched} threads{along} for {count(extent, 'element')}. "
                    f"What should the last {launched - extent} do?"
                )
        return ""

    def _race(self, event: Event, site: int, address: int, stamp: int) -> Finding:
        verb, other_verb = _RACE_VERBS[event]
        where, other_where = self._place(site), self._place(stamp % SITE_LIMIT)
        other = self._thread((stamp >> layout.THREAD_SHIFT) % layout.MAX_THREADS)
        since, until = self._core["block_floor"], self._core["now"] + layout.TICK
        if not since <= ctypes.c_int64(stamp).value < until:
            other, between = f"{other} of another block", "in the same launch"
        else:
            between = "with no barrier between them"
        is_shared = self._memory.owner(address) is None
        return Finding(
            code="race",
            message=f"{self._who()} {verb} a cell of {self._array_name(address)} that thread "
            f"{other} {other_verb} at {mention(other_where, where)}, {between}.",
            hint=_SHARED_RACE_HINT if is_shared else self._aliases(address) + _DEVICE_RACE_HINT,
            related=other_where,
        ).at(where)

    def _aliases(self, address: int) -> str:
        region = layout.split(address)[0]
        arrays = [item for item in self._request.arrays if layout.split(item.address)[0] == region]
        if len(arrays) > 1 and arrays[0].address == arrays[1].address:
            return f"In this launch {arrays[0].name} and {arrays[1].name} are one array. "
        return ""

    def _unset_load(self, site: int, address: int) -> Finding:
        return Finding(
            code="uninitialised-read",
            message=f"{self._who()} used a cell of {self._array_name(address)} "
            "that nothing had written.",
            hint="New memory holds whatever was there before, not zeros. "
            "Which thread or copy is meant to set this cell first?",
        ).at(self._place(site))

    def _divergence(self, first: int, second: int) -> Finding:
        where, other_where = self._paused_at(first), self._paused_at(second)
        return Finding(
            code="divergent-barrier",
            message=f"{self._who(first)} waits here while thread {self._thread(second)} waits at "
            f"{mention(other_where, where)}. On a GPU this can hang.",
            hint="All running threads of a block must reach the same barrier. "
            "Can the condition around it differ between threads?",
            related=other_where,
        ).at(where)

    def _array_name(self, address: int) -> str:
        region = layout.split(address)[0]
        if region >= layout.BLOCK_REGIONS:
            names = (a.name for a in self._request.arrays if layout.split(a.address)[0] == region)
            return next(names, "a device array")
        variable = self._request.program.block_variables.get(region)
        return "a local array" if variable and variable.space == "local" else "a shared array"

    def _place(self, site: int) -> Location | None:
        return self._request.program.sites.location(site) or self._launched_at

    def _paused_at(self, thread: int) -> Location | None:
        return self._place(int(self._core.threads("pause_sites")[thread]))

    def _coordinates(self, thread: int) -> list[int]:
        block = self._request.block
        return [thread // math.prod(block[:axis]) % block[axis] for axis in range(3)]

    def _thread(self, thread: int) -> str:
        return self._point(self._coordinates(thread))

    def _who(self, thread: int | None = None) -> str:
        block = self._point([self._core[f"block_{axis}"] for axis in "xyz"])
        own = self._thread(self._core["thread"] if thread is None else thread)
        return f"Thread {own} of block {block}"

    def _point(self, coordinates: list[int]) -> str:
        axes = rank(self._request.grid, self._request.block)
        return str(coordinates[0] if axes == 1 else tuple(coordinates[:axes]))

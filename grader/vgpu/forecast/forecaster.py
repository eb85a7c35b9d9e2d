"""Gives each launch and copy its time as it is made, and adds them up to a profile."""

import math
from collections import Counter
from dataclasses import dataclass, field
from functools import cache, partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from grader.model.card import Card
from grader.model.forecast import (
    Bound,
    Cause,
    CopyProfile,
    KernelProfile,
    LineTime,
    Profile,
    Saving,
)
from grader.model.trace import Allocate, AnyOperation, Copy, Launch
from grader.vgpu import card as virtual_card
from grader.vgpu.execution.launch import LaunchRequest
from grader.vgpu.execution.memory import Memory
from grader.vgpu.forecast import instructions, kernels, library, mends, traffic
from grader.vgpu.forecast.bounds import LAUNCH_MS, time_of
from grader.vgpu.forecast.demand import demand_of
from grader.vgpu.forecast.host import Host
from grader.vgpu.forecast.kernels import Analysis
from grader.vgpu.forecast.occupancy import Shape, registers_for
from grader.vgpu.forecast.requests import Sample

_MOST_DESCRIBED = 12  # kernels, the longest first
_MOST_ROWS = 1000
_MANY_COPIES = 4
_STEPS_AN_OCTAVE = 16  # launches whose sizes are closer than that share an analysis


@dataclass
class _Row:
    profile: KernelProfile
    host_ms: float
    analyses: dict[object, Analysis] = field(default_factory=dict)
    ms: Counter[object] = field(default_factory=Counter)  # of the launches like each analysis
    longest_ms: float = 0


class Forecaster:
    def __init__(self, card: Card, memory: Memory, *, counts_host: bool, asks_size: bool) -> None:
        """With `asks_size`, the program may have fitted its grids to the virtual GPU."""
        self.host = Host(card)
        self._card = card
        self._memory = memory
        self._counts_host = counts_host
        self._asks_size = asks_size
        self._code_of = cache(instructions.analyse)
        self._rows: dict[object, _Row] = {}
        self._copies: list[Copy] = []
        self._largest_array = 0

    def measure(self, request: LaunchRequest, sample: Sample) -> traffic.Traffic | None:
        return traffic.measure(sample, request.program, self._shape(request), self._card)

    def launch_ms(
        self,
        launch: Launch,
        request: LaunchRequest,
        measured: traffic.Traffic | None,
        tallies: NDArray[np.int64],
    ) -> float:
        """`tallies` are of however many threads have run, which may be none."""
        row, shape = self._row(launch), self._shape(request)
        if not tallies[0] and row.profile.count:
            return self._add(row, launch, row.profile.ms / row.profile.count, row.profile.bound)
        if not (tallies[0] and measured):
            turns = shape.blocks / self._card.multiprocessors
            ms = LAUNCH_MS + turns * self._card.block_cycles / self._card.hertz * 1e3
            return self._add(row, launch, ms, Bound.LAUNCH if ms < 2 * LAUNCH_MS else Bound.BLOCKS)
        whole = tallies * (shape.blocks * shape.threads / tallies[0])
        sizes = (round(_STEPS_AN_OCTAVE * math.log2(n)) for n in (shape.blocks, whole.sum()))
        key = (id(measured), request.block, *sizes)
        if key not in row.analyses:
            row.analyses[key] = self._analyse(request, measured, whole)
        time = row.analyses[key].time
        row.ms[key] += time.ms  # type: ignore[assignment]
        return self._add(row, launch, time.ms, time.bound)

    def operation_ms(
        self, launch: Launch, reads: list[NDArray[Any]], writes: list[NDArray[Any]]
    ) -> float:
        """Of a library's."""
        arithmetic, row = launch.work.arithmetic if launch.work else 0, self._row(launch)
        time = library.time_of(reads, writes, arithmetic, launch.library, self._card)
        row.profile.flops += time.flops
        row.profile.nbytes += time.nbytes
        return self._add(row, launch, time.ms, time.bound)

    def note(self, operation: AnyOperation) -> None:
        if isinstance(operation, Copy):
            self._copies.append(operation)
        elif isinstance(operation, Allocate):
            self._largest_array = max(self._largest_array, operation.nbytes)

    def profile(self) -> Profile:
        rows = sorted(self._rows.values(), key=lambda row: -row.profile.ms)[:_MOST_ROWS]
        for number, row in enumerate(rows):
            row.profile.savings, row.profile.lines = (
                [],
                [LineTime(row.profile.where, row.profile.ms)],
            )
            if row.ms and number < _MOST_DESCRIBED:
                ((key, _),) = row.ms.most_common(1)
                host_ms = row.host_ms * self._counts_host
                kernels.describe(row.profile, row.analyses[key], host_ms, self._card)
        profiles = [row.profile for row in rows]
        _note_temporaries([row for row in profiles if row.by_library and row.bound != Bound.LAUNCH])
        card = self._card
        return Profile(
            kernels=profiles,
            copies=self._copy_rows(),
            peak_flops=card.peak_flops,
            peak_bytes=card.dram_gb_s * 1e9,
        )

    def _analyse(
        self, request: LaunchRequest, measured: traffic.Traffic, tallies: NDArray[np.float64]
    ) -> Analysis:
        program, card, shape = request.program, self._card, self._shape(request)
        arrays = {
            region: traffic.Array(item.data.size, item.kind in ("pinned", "mapped"))
            for region in set(measured.regions.tolist())
            if (item := self._memory.allocations.get(region))
        }
        measured.arrays = arrays = arrays | measured.arrays  # a later launch may find them freed
        demand = demand_of(program, self._code_of(program), measured, tallies, shape, arrays, card)
        each, rest = divmod(shape.blocks, virtual_card.MULTIPROCESSORS)
        if self._asks_size and not rest and each <= card.most_blocks:
            demand = mends.spread(demand, card.multiprocessors / virtual_card.MULTIPROCESSORS)
        return Analysis(program, demand, measured, time_of(demand, card))

    def _shape(self, request: LaunchRequest) -> Shape:
        registers = registers_for(self._code_of(request.program).live_registers, request.threads)
        blocks, width = math.prod(request.grid), request.block[0]
        return Shape(blocks, request.threads, registers, request.all_shared_bytes, width)

    def _row(self, launch: Launch) -> _Row:
        if (key := (launch.name, launch.where)) not in self._rows:
            profile = KernelProfile(
                kernel=launch.name,
                where=launch.where,
                grid=launch.grid,
                block=launch.block,
                by_library=launch.by_library,
                bound=Bound.LAUNCH,
            )
            self._rows[key] = _Row(profile, self.host.call_ms(launch))
        return self._rows[key]

    def _add(self, row: _Row, launch: Launch, ms: float, bound: Bound) -> float:
        profile = row.profile
        profile.count, profile.ms = profile.count + 1, profile.ms + ms
        if ms > row.longest_ms:
            row.longest_ms, profile.bound = ms, bound
            profile.grid, profile.block = launch.grid, launch.block
        return ms

    def _copy_rows(self) -> list[CopyProfile]:
        rows: dict[object, CopyProfile] = {}
        for copy in self._copies:
            new = partial(CopyProfile, direction=copy.direction, where=copy.where)
            row = rows.setdefault((copy.direction, copy.where), new())
            row.count, row.nbytes = row.count + 1, row.nbytes + copy.nbytes
            row.ms += copy.duration_ms
        for row in rows.values():
            if row.count >= _MANY_COPIES and row.direction != "fill":
                # No array need be copied more than once.
                calls = self.host.call_ms(self._copies[0]) * row.count * self._counts_host
                needed = self.host.moving_ms(row.ms, row.count) * min(
                    self._largest_array / max(row.nbytes, 1), 1
                )
                saved = max(max(row.ms, calls) - needed, 0)
                row.savings = [
                    Saving(cause=Cause.MANY_COPIES, where=row.where, ms=saved, figure=row.count)
                ]
        return sorted(rows.values(), key=lambda row: -row.ms)[:_MOST_ROWS]


def _note_temporaries(rows: list[KernelProfile]) -> None:
    """Each array operation goes through device memory. One kernel could do a whole formula."""
    rows = [row for row in rows if row.bound in (Bound.DRAM, Bound.BLOCKS)]
    by_line = Counter[Any]()
    for row in rows:
        by_line[row.where] += row.ms  # type: ignore[assignment]
    steps = sum(row.count for row in rows) / min((row.count for row in rows[:4]), default=1)
    if steps >= 3:
        ((where, _),) = by_line.most_common(1)
        saved = sum(row.ms for row in rows) * (1 - 1 / steps)
        rows[0].savings.append(Saving(cause=Cause.NO_REUSE, where=where, ms=saved))

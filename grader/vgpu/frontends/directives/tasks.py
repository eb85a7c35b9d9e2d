"""OpenMP's `nowait`. The work is done at once, and counts as unfinished until something waits.

What one thread or host task has waited for is over for all. So whatever else orders them, such as
a lock, need not be followed. `host_waits.c` tells of the waits.
"""

import itertools
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field

from grader.model.codes import Code
from grader.model.finding import Finding, Location, mention
from grader.vgpu.driver.gpu import VirtualGpu
from grader.vgpu.frontends.cudart.calls import ByThread, Int, read
from grader.vgpu.frontends.directives.clauses import COPIES, FROM, TO, Clause, Kind
from grader.vgpu.frontends.directives.footprints import Footprint
from grader.vgpu.frontends.directives.mappings import Mappings
from grader.vgpu.frontends.directives.records import Mapping
from grader.vgpu.frontends.directives.regions import Regions

_NOWAIT = 1  # among a directive's flags
_IN = 1  # the kind of a depend object
_MAX_UNFINISHED = 100  # older tasks count as over, since each is compared with all others
_HINT = (
    "Work with `nowait` may run at any time until something waits for it. Put `#pragma omp "
    "taskwait` between the two, or order them with `depend`. A data region's end does not wait."
)


@dataclass(eq=False)
class _Task:
    number: int
    where: Location | None
    level: int  # how many `parallel` regions are around it
    inputs: set[int]  # the addresses in its `depend` clauses
    outputs: set[int]
    thread: int = field(default_factory=threading.get_ident)
    follows: set[int] = field(default_factory=set)  # the numbers of other tasks
    holds: set[Mapping] = field(default_factory=set)  # by clauses of its own
    wants_back: set[Mapping] = field(default_factory=set)  # those of them with `from`
    footprint: Footprint = field(default_factory=Footprint)


class Tasks:
    def __init__(self, gpu: VirtualGpu, mappings: Mappings, regions: Regions) -> None:
        self._gpu, self._mappings = gpu, mappings
        self._numbers = itertools.count(1)
        self._unfinished: list[_Task] = []
        self._groups = ByThread(list[int])  # a number from the start of each open `taskgroup`
        self._caller = threading.get_ident()
        # On the device an atomic read looks like any other, and may be how regions take turns.
        self._is_followed = not regions.spelt(r"omp\s+atomic\b.*\bread\b")

    @contextmanager
    def running(
        self, clauses: Sequence[Clause] = (), flags: int = 0, depend: int = 0, level: int = 0
    ) -> Iterator[None]:
        """Around any work on the device, with the clauses by which it maps or unmaps data."""
        # A thread of the program's own waits as it ends, which we do not hear of.
        is_heard = level or threading.get_ident() == self._caller
        is_deferred = flags & _NOWAIT and is_heard and self._is_followed
        if not (is_deferred or self._unfinished):
            yield
            return
        if not self._gpu.ordering.queues:  # only with one does the driver note what kernels use
            self._gpu.ordering.queues.add(self._gpu.streams.create(blocking=False))
        task = _Task(next(self._numbers), self._gpu.locator.here(), level, *_dependences(depend))
        earlier = self._predecessors(task.inputs, task.outputs)
        for clause in (each for each in clauses if each.nbytes):
            is_holding = clause.kind in (*COPIES, Kind.RELEASE)
            if is_holding and (mapping := self._mappings.overlapping(clause.host, clause.nbytes)):
                task.holds.add(mapping)
                task.wants_back.update([mapping] if clause.has(FROM) else [])
                if clause.has(TO | FROM):  # if it overtakes an `enter data`, it copies for itself
                    earlier += [t for t in self._unfinished if mapping in t.footprint.filled]
        task.follows = self._with_predecessors(earlier)
        self._mappings.footprint = task.footprint
        try:
            yield
        finally:
            self._mappings.footprint = None
        self._compare(task)
        if is_deferred:
            self._unfinished = [*self._unfinished, task][-_MAX_UNFINISHED:]
        else:
            self._finish(lambda each: each.number in task.follows)

    def GOMP_await_depend(self, depend: int) -> None:
        earlier = self._predecessors(*_dependences(depend))
        self._finish(lambda task: task in earlier)

    def GOMP_await_children(self, level: Int) -> None:
        """A task keeps to its thread, so its children are among those that began there."""
        self._finish(lambda task: task.thread == threading.get_ident() and task.level >= level)

    def GOMP_await_team(self, level: Int) -> None:
        """A barrier does not wait for what began outside its `parallel` region."""
        self._finish(lambda task: task.level >= level)

    def GOMP_open_group(self) -> None:
        self._groups.own.append(next(self._numbers))

    def GOMP_await_group(self) -> None:
        """We do not hear of a group that opens before the first `nowait`."""
        start = self._groups.own.pop() if self._groups.own else 0
        self._finish(lambda task: task.number > start)

    def calling(self) -> None:
        self._unfinished, self._groups = [], ByThread(list[int])

    def returned(self) -> None:
        for task in [each for each in self._unfinished if each.footprint.fetched][:1]:
            finding = Finding(
                code=Code.MISSING_SYNC,
                severity="advice" if self._gpu.host_use.is_script else "error",
                message="This nowait directive copies data back, and nothing waits for it.",
                hint="Put `#pragma omp taskwait` before the host uses the data.",
            )
            self._gpu.report(finding.at(task.where))
        self._unfinished = []

    def _predecessors(self, inputs: set[int], outputs: set[int]) -> list[_Task]:
        return [
            task
            for task in self._unfinished
            if task.thread == threading.get_ident()
            and (task.outputs & (inputs | outputs) or task.inputs & outputs)
        ]

    def _with_predecessors(self, tasks: list[_Task]) -> set[int]:
        numbers = {task.number for task in tasks}.union(*(task.follows for task in tasks))
        return numbers & {task.number for task in self._unfinished}

    def _finish(self, is_awaited: Callable[[_Task], bool]) -> None:
        over = self._with_predecessors(list(filter(is_awaited, self._unfinished)))
        self._unfinished = [task for task in self._unfinished if task.number not in over]

    def _compare(self, later: _Task) -> None:
        unordered = [task for task in self._unfinished if task.number not in later.follows]
        for task in unordered:
            if later.footprint.conflicts_with(task.footprint):
                self._report(task, later, "uses the same cells")
            for mapping in later.footprint.freed & task.footprint.used:
                is_result = mapping in later.footprint.fetched & task.footprint.changed
                # A clause of its own, or of a task after it, would keep the data there.
                keepers = [
                    each
                    for each in unordered
                    if each is task or task.number in each.follows
                    if mapping in (each.wants_back if is_result else each.holds)
                ]
                if not keepers:
                    self._report(task, later, "takes its data off the device")
                elif is_result:
                    keepers[0].footprint.fetched.add(mapping)

    def _report(self, task: _Task, later: _Task, what: str) -> None:
        is_same = task.where == later.where
        other = f"the directive at {mention(later.where, task.where)}"
        finding = Finding(
            code=Code.MISSING_SYNC,
            message="This nowait directive may still be at work when "
            f"{'its next run' if is_same else other} {what}.",
            hint=_HINT,
            related=None if is_same else later.where,
        )
        self._gpu.report(finding.at(task.where))


def _dependences(address: int) -> tuple[set[int], set[int]]:
    """Those with `in`, and all others. As in GCC's runtime, `mutexinoutset` counts as `out`."""
    if not address:
        return set(), set()
    length, outs = read("2Q", address)
    if length:
        items = read(f"{length}Q", address + 16)
        return set(items[outs:]), set(items[:outs])
    if not outs:  # an iterator with no values
        return set(), set()
    length, outs, mutexes, ins = read("4Q", address + 8)
    items, outs = read(f"{length}Q", address + 40), outs + mutexes
    inputs, outputs = set(items[outs : outs + ins]), set(items[:outs])
    for item, kind in (read("2Q", each) for each in items[outs + ins :]):  # depend objects
        (inputs if kind == _IN else outputs).add(item)
    return inputs, outputs

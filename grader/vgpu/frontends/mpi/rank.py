"""One rank's operations that are under way, and its wait for them."""

import ctypes
import itertools
import os
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass

from grader.model.codes import Code
from grader.model.finding import Finding
from grader.vgpu.driver.gpu import VirtualGpu
from grader.vgpu.driver.ordering import MPI_HINT
from grader.vgpu.driver.timeline import Point
from grader.vgpu.errors import Halt
from grader.vgpu.frontends.mpi.buffers import Buffer, Room
from grader.vgpu.frontends.mpi.library import (
    ANY_SOURCE,
    ANY_TAG,
    COMM_SELF,
    COMM_WORLD,
    Library,
    refusal,
)
from grader.vgpu.frontends.mpi.posts import Communicator, Enter, Link, Post, Stop, Waiting
from grader.vgpu.frontends.mpi.transfers import Transfers

Status = tuple[int, int, int]  # a message's source, tag and bytes
NO_STATUS = (ANY_SOURCE, ANY_TAG, 0)
Clock = Callable[[], tuple[float, float]]  # the seconds that a rank has used, and has left


@dataclass(eq=False)
class Operation:
    post: Post | None = None  # none, if it was over at once
    finish: Callable[[Post], Status] = lambda met: NO_STATUS
    enter: Callable[[Enter], None] = lambda order: None  # of a collective
    let_go: Callable[[], None] = lambda: None  # of its buffer, for a send that nothing waits for
    status: Status = NO_STATUS
    met: Post | None = None
    is_tested: bool = False

    def complete(self) -> Status:
        return self.finish(self.met) if self.met else self.status


class Rank:
    def __init__(self, gpu: VirtualGpu, link: Link, clock: Clock) -> None:
        self.gpu = gpu
        self.library = Library()
        self.transfers = Transfers(gpu)
        self.room: Room = lambda address: None
        self.polls_fail_until = ctypes.c_double()  # the stubs put theirs in its place
        self.number = self.library.ask("MPI_Comm_rank", COMM_WORLD)
        self.call = ""  # the one that is being answered
        self.communicators = {
            COMM_WORLD: Communicator(0, self.library.members(COMM_WORLD)),
            COMM_SELF: Communicator(1, (self.number,)),
        }
        self._link = link
        self._clock = clock
        self._numbers = itertools.count(1)
        self._open: dict[int, Operation] = {}
        self._changes = 0
        self._threads = _live_threads()
        self._tasks: set[str] | None = None

    def expect_threads(self) -> None:
        """From now on C's threads count too, although they cannot be told from our own."""
        self._tasks = _live_tasks()

    def buffer(self, address: int, number: int, datatype: int) -> Buffer:
        return Buffer(self.gpu, self.library, self.room, address, number, datatype)

    def communicator(self, handle: int) -> Communicator:
        if handle not in self.communicators:
            raise refusal("The communicator is MPI_COMM_NULL, was never made, or has been freed.")
        return self.communicators[handle]

    def start(self, operation: Operation) -> Operation:
        post = operation.post
        assert post
        self.polls_fail_until.value = 0
        post.number, post.rank, post.call = next(self._numbers), self.number, self.call
        post.where, post.ms = self.gpu.locator.here(), self.gpu.timeline.host.ms
        post.doubt = self.gpu.escaped_load()
        self._open[post.number] = operation
        with self.gpu.own_time():
            self._link.post(post)
        return operation

    def wait(
        self, operations: list[Operation], *, for_any: bool = False, is_poll: bool = False
    ) -> list[Operation]:
        """Those that are over, and may be completed. A poll for all has all or none."""
        numbers = [each.post.number for each in operations if each.post and not each.met]
        if numbers and not (for_any and len(numbers) < len(operations)):
            timeline = self.gpu.timeline
            waiting = Waiting(numbers=numbers, call=self.call, where=self.gpu.locator.here())
            waiting.for_any, waiting.is_poll = for_any, is_poll
            waiting.has_worked, self._changes = timeline.changes != self._changes, timeline.changes
            waiting.has_threads = self._has_threads()
            if is_poll:
                waiting.seconds, waiting.seconds_left = self._clock()
            with self.gpu.own_time():
                while isinstance(answer := self._link.wait(waiting), Enter):
                    self._open[answer.number].enter(answer)
            if isinstance(answer, Stop):
                raise Halt(answer.finding)
            turn = answer.turn_seconds
            self.polls_fail_until.value = turn and time.monotonic() + turn
            for number, met in answer.met.items():
                self._open[number].met = met
                timeline.host = timeline.host.after(Point(met.ms))
        over = [each for each in operations if each.met or not each.post]
        return over if for_any or len(over) == len(operations) else []

    def complete(self, operation: Operation) -> Status:
        self.forget(operation)
        return operation.complete()

    def run(self, *operations: Operation) -> Status:
        """A blocking call. The status is the last one's."""
        return [self.complete(each) for each in self.wait(list(operations))][-1]

    def forget(self, operation: Operation) -> None:
        if operation.post:
            self._open.pop(operation.post.number, None)

    def require_all_waited_for(self) -> None:
        for post in (each.post for each in self._open.values() if each.post):
            message = f"Nothing waits for this {post.call}, so it need never happen."
            finding = Finding(code=Code.MISSING_SYNC, message=message, hint=MPI_HINT)
            self.gpu.report(finding.at(post.where))

    def end_call(self) -> None:
        self._open.clear()
        self.polls_fail_until.value = 0
        self.transfers.end_call()

    def _has_threads(self) -> bool:
        has_tasks = self._tasks is not None and _live_tasks() - self._tasks
        return bool(has_tasks or _live_threads() - self._threads)


def _live_tasks() -> set[str]:
    return set(os.listdir("/proc/self/task"))


def _live_threads() -> set[threading.Thread]:
    return {thread for thread in threading.enumerate() if not thread.daemon}

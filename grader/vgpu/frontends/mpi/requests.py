"""The handles of operations that do not block, and the calls that wait for them."""

import ctypes
import itertools
from collections.abc import Callable, Sequence

from grader.vgpu.errors import Unsupported
from grader.vgpu.frontends.cudart.calls import Int, read, store, write
from grader.vgpu.frontends.mpi.library import (
    MESSAGE_NO_PROC,
    REQUEST_NULL,
    STATUS_BYTES,
    STATUS_IGNORE,
    UNDEFINED,
    refusal,
)
from grader.vgpu.frontends.mpi.posts import Send
from grader.vgpu.frontends.mpi.rank import NO_STATUS, Operation, Rank, Status

_handles = itertools.count(MESSAGE_NO_PROC + 1)


def new_handle(place: int) -> int:
    put(place, handle := next(_handles))
    return handle


def put(place: int, value: int) -> None:
    store(place, value, ctypes.c_int)


def put_status(place: int, status: Status, index: int = 0) -> None:
    if place != STATUS_IGNORE:
        source, tag, nbytes = status
        write("4i", place + index * STATUS_BYTES, nbytes, 0, source, tag)


class Requests:
    """Methods whose names begin with MPI are MPI's."""

    def __init__(self, rank: Rank) -> None:
        self._rank = rank
        self._active: dict[int, Operation] = {}
        self._persistent: dict[int, Callable[[], Operation]] = {}

    def add(self, place: int, operation: Operation) -> None:
        self._active[new_handle(place)] = operation

    def add_persistent(self, place: int, start: Callable[[], Operation]) -> None:
        self._persistent[new_handle(place)] = start

    def end_call(self) -> None:
        self._active.clear()

    def MPI_Start(self, place: int) -> None:
        self.MPI_Startall(1, place)

    def MPI_Startall(self, number: Int, places: int) -> None:
        for handle in read(f"{number}i", places):
            if handle not in self._persistent or handle in self._active:
                raise refusal("The request is not a persistent one, or is still under way.")
            self._active[handle] = self._persistent[handle]()

    def MPI_Request_free(self, place: int) -> None:
        for handle in self._handles_at(1, place).values():
            operation = self._active.pop(handle)
            if operation.post and not isinstance(operation.post, Send):
                raise Unsupported("MPI_Request_free of a receive that is under way")
            self._rank.forget(operation)
            operation.let_go()
        self._persistent.pop(read("i", place)[0], None)
        put(place, REQUEST_NULL)

    def MPI_Wait(self, place: int, status: int) -> None:
        self._all(1, place, status, is_poll=False)

    def MPI_Test(self, place: int, flag: int, status: int) -> None:
        put(flag, self._all(1, place, status, is_poll=True))

    def MPI_Waitall(self, number: Int, places: int, statuses: int) -> None:
        self._all(number, places, statuses, is_poll=False)

    def MPI_Testall(self, number: Int, places: int, flag: int, statuses: int) -> None:
        put(flag, self._all(number, places, statuses, is_poll=True))

    def MPI_Waitany(self, number: Int, places: int, index: int, status: int) -> None:
        self._one(number, places, index, status, is_poll=False)

    def MPI_Testany(self, number: Int, places: int, index: int, flag: int, status: int) -> None:
        put(flag, self._one(number, places, index, status, is_poll=True))

    def MPI_Waitsome(self, number: Int, places: int, done: int, which: int, statuses: int) -> None:
        put(done, self._some(number, places, which, statuses, number, is_poll=False))

    def MPI_Testsome(self, number: Int, places: int, done: int, which: int, statuses: int) -> None:
        put(done, self._some(number, places, which, statuses, number, is_poll=True))

    def MPI_Request_get_status(self, handle: Int, flag: int, status: int) -> None:
        """A test that leaves the request for a later wait."""
        operation = self._active[handle] if self._known([handle]) else Operation()
        put(flag, is_over := bool(self._over([operation], is_poll=True)))
        if is_over:
            put_status(status, found := self._rank.complete(operation))
            if handle in self._active:
                self._active[handle] = Operation(status=found)

    def _over(
        self, operations: list[Operation], *, for_any: bool = False, is_poll: bool
    ) -> list[Operation]:
        """A first test fails, as it may anywhere. So a program that relies on one shows it."""
        is_first = not any(each.is_tested for each in operations)
        for each in operations:
            each.is_tested = True
        if is_poll and is_first and any(each.post for each in operations):
            return []
        return self._rank.wait(operations, for_any=for_any, is_poll=is_poll)

    def _all(self, number: int, places: int, statuses: int, *, is_poll: bool) -> bool:
        handles = self._handles_at(number, places)
        operations = [self._active[handle] for handle in handles.values()]
        if operations and not self._over(operations, is_poll=is_poll):
            return False
        for index in range(number):
            status = self._complete(handles[index], places, index) if index in handles else None
            put_status(statuses, status or NO_STATUS, index)
        return True

    def _one(self, number: int, places: int, index: int, status: int, *, is_poll: bool) -> bool:
        put(index, UNDEFINED)
        put_status(status, NO_STATUS)
        return self._some(number, places, index, status, 1, is_poll=is_poll) != 0

    def _some(
        self, number: int, places: int, which: int, statuses: int, most: int, *, is_poll: bool
    ) -> int:
        if not (handles := self._handles_at(number, places)):
            return UNDEFINED
        operations = [self._active[handle] for handle in handles.values()]
        over = self._over(operations, for_any=True, is_poll=is_poll)
        indices = [index for index, handle in handles.items() if self._active[handle] in over]
        for row, index in enumerate(indices[:most]):
            put(which + 4 * row, index)
            put_status(statuses, self._complete(handles[index], places, index), row)
        return len(indices[:most])

    def _complete(self, handle: int, places: int, index: int) -> Status:
        if handle not in self._persistent:
            put(places + 4 * index, REQUEST_NULL)
        return self._rank.complete(self._active.pop(handle))

    def _handles_at(self, number: int, places: int) -> dict[int, int]:
        return self._known(read(f"{number}i", places))

    def _known(self, handles: Sequence[int]) -> dict[int, int]:
        """The active ones, by their index."""
        active = {index: handle for index, handle in enumerate(handles) if handle in self._active}
        unknown = set(handles) - {REQUEST_NULL, *active.values()} - self._persistent.keys()
        if unknown or len(set(active.values())) < len(active):
            raise refusal(
                "A request here was never started, or has been waited for already.",
                "Count only the requests that this rank has started, or set the others to "
                "MPI_REQUEST_NULL.",
            )
        return active

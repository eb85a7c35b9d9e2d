"""Answers a program's MPI calls, by name."""

import os
import re
import threading
from collections.abc import Sequence

from grader.model.codes import Code
from grader.model.finding import Finding
from grader.vgpu.driver.gpu import VirtualGpu
from grader.vgpu.errors import Halt, Unsupported
from grader.vgpu.frontends.cudart.calls import Int, Refused, invoke, read
from grader.vgpu.frontends.mpi.collectives import Collectives, is_collective
from grader.vgpu.frontends.mpi.library import (
    COMM_WORLD,
    DATATYPE_NULL,
    ERRORS_RETURN,
    THREAD_SERIALIZED,
    refusal,
)
from grader.vgpu.frontends.mpi.own_buffers import OwnBuffers
from grader.vgpu.frontends.mpi.point_to_point import PointToPoint
from grader.vgpu.frontends.mpi.posts import Collective, Link
from grader.vgpu.frontends.mpi.rank import Clock, Operation, Rank
from grader.vgpu.frontends.mpi.requests import Requests, put

NAMES = re.compile(r"MPIX?_")
# These go straight to MPICH: they are variables, or their result is no error code.
DIRECT = re.compile(r"MPI_(Wtime|Wtick|Aint_\w+|[A-Z_0-9]+|\w+_(c2f|f2c))$")
# These involve no other rank, so MPICH can answer them.
LOCAL = re.compile(
    r"""(?x) MPI_( Type_(?!free$) | Group_ | Info_ | Op_ | Err | Add_error | Remove_error | Status_
    | Get_(?!accumulate)[a-bd-z] | Get_count | Abi_ | Dims_ | Topo_ | Cartdim_
    | Cart_(coords|rank|shift|get|map) | Comm_(rank|size|group|compare|test_inter|[gs]et_|delete_)
    | Alloc_mem | Free_mem | Is_thread_main | Test_cancelled | Pcontrol
    | Graph(dims)?_(get|map|neighbors) | Dist_graph_neighbors | Pack_size | \w+_external
    | Buffer_(at|de)tach | \w+_(keyval|errhandler)$ )"""
)
_AT_ANY_TIME = re.compile(r"MPI_(Init|Finalized|Abort|Get_(library_)?version|Err|Info_)|MPIX_")
_MOST_WORDS = 14


def is_left_to_library(name: str) -> bool:
    """For mpi4py, which turns MPICH's errors into exceptions itself."""
    return bool(DIRECT.match(name) or LOCAL.match(name)) and not hasattr(Mpi, name)


class Mpi:
    """Methods whose names begin with MPI are MPI's. MPICH is started once, and never ended."""

    def __init__(self, gpu: VirtualGpu, link: Link, clock: Clock) -> None:
        self.rank = rank = Rank(gpu, link, clock)
        self.is_started = self._is_ended = False  # as the program sees it
        self.owns_start = False  # the program does, or else the grader that calls its function
        self.lack: Finding | None = None  # what it has asked for in vain, until it goes on
        self._requests = Requests(rank)
        self._collectives = Collectives(rank, self._requests)
        self._parts = (self, self._requests, PointToPoint(rank, self._requests), OwnBuffers(rank))
        self._returns_errors = False
        self._process = os.getpid()
        self._turn = threading.RLock()
        gpu.answer_checks.append(lambda arrays: rank.require_all_waited_for())

    def answer(self, name: str, words: Sequence[int]) -> int:
        if os.getpid() != self._process:
            raise Unsupported("MPI in a child process")
        if not self._turn.acquire(blocking=False):
            raise Unsupported("MPI calls from several threads at once")
        try:
            return self._answer(name, words[:_MOST_WORDS])
        except Refused as error:
            raise refusal(str(error), error.hint) from None
        except (Halt, Unsupported):
            self.end_call()  # the program has had no chance to wait for the rest
            raise
        finally:
            self._turn.release()

    def end_call(self) -> None:
        self.rank.end_call()
        self._requests.end_call()

    def _answer(self, name: str, words: Sequence[int]) -> int:
        self.rank.call = call = name.removesuffix("_c")
        is_outside = self._is_ended or not self.is_started
        if self.owns_start and is_outside and not _AT_ANY_TIME.match(call):
            when = "after MPI_Finalize" if self._is_ended else "before MPI_Init"
            raise refusal(f"{call} is called {when}.")
        if not (LOCAL.match(call) or call in ("MPI_Query_thread", "MPI_Abort", "MPI_Finalize")):
            self.lack = None
        if method := next(filter(None, (getattr(part, call, None) for part in self._parts)), None):
            return invoke(method, words) or 0
        if is_collective(call):
            self._collectives.answer(call, words, is_large=call != name)
        elif not LOCAL.match(call):
            raise Unsupported(call)
        elif self._returns_errors:
            return self.rank.library.attempt(name, *words)
        else:
            self.rank.library.call(name, *words)
        return 0

    def MPI_Init(self) -> None:
        if self.owns_start and self.is_started:
            raise refusal("MPI_Init is called a second time.")
        self.is_started = True

    def MPI_Init_thread(self, count: int, words: int, wanted: Int, provided: int) -> None:
        self.MPI_Init()
        put(provided, min(wanted, THREAD_SERIALIZED))
        if wanted > THREAD_SERIALIZED:
            self.rank.expect_threads()
            self.lack = Unsupported("MPI_THREAD_MULTIPLE").finding.at(self.rank.gpu.locator.here())

    def MPI_Query_thread(self, provided: int) -> None:
        put(provided, THREAD_SERIALIZED)

    def MPI_Initialized(self, flag: int) -> None:
        put(flag, self.is_started or not self.owns_start)

    def MPI_Finalized(self, flag: int) -> None:
        put(flag, self._is_ended)

    def MPI_Finalize(self) -> None:
        rank = self.rank
        rank.require_all_waited_for()
        post = Collective(communicator=rank.communicator(COMM_WORLD), kind=rank.call)
        if self.owns_start:
            rank.run(rank.start(Operation(post)))
            self._is_ended = True

    def MPI_Abort(self, comm: Int, status: Int) -> None:
        message = f"The program called MPI_Abort, with the code {status}."
        raise Halt(self.lack or Finding(code=Code.EXCEPTION, message=message))

    def MPI_Comm_free(self, place: int) -> None:
        self.rank.communicator(handle := read("i", place)[0])
        self.rank.library.call("MPI_Comm_free", place)
        del self.rank.communicators[handle]

    def MPI_Comm_set_errhandler(self, comm: Int, handler: Int) -> None:
        """MPICH itself must never end the process."""
        self._returns_errors = handler == ERRORS_RETURN

    def MPI_Type_free(self, place: int) -> None:
        """It stays, since an operation that is under way may still need it."""
        put(place, DATATYPE_NULL)

    def MPIX_Query_cuda_support(self) -> int:
        return 1

    def MPIX_GPU_query_support(self, kind: Int, flag: int) -> None:
        put(flag, kind == 0)  # CUDA is the first kind

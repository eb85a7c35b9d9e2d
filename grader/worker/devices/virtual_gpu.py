"""Runs a submission on the virtual GPU."""

import functools
import math
import os
import sys
import threading
import traceback
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from importlib import import_module
from typing import TYPE_CHECKING, Any

from numpy.typing import NDArray

from grader.model.finding import Location
from grader.model.messages import Disturbance, DryRun, ForecastRun, Reach, Reply
from grader.model.trace import ClockRead
from grader.vgpu import card
from grader.vgpu.driver import gpu
from grader.vgpu.errors import DeviceError, Halt, Unsupported
from grader.vgpu.execution.garbage_collection import collector_paused
from grader.vgpu.execution.runtime.allocator import unset_host_memory
from grader.worker.clocks.deadline import Deadline
from grader.worker.compilers.commands import Refusal
from grader.worker.devices import dry_run, forecast_run, numba_bounds
from grader.worker.devices.base import Device, freeze_numba_settings
from grader.worker.devices.children import Children
from grader.worker.devices.device_leaks import DeviceLeaks
from grader.worker.errors.exceptions import explain
from grader.worker.host_code import hooks, rewriting
from grader.worker.lines.host_lines import watch_clocks
from grader.worker.lines.locator import StudentFiles
from grader.worker.startup.import_hooks import OnFirstImport
from grader.worker.startup.quick_start import bfloat16_on_demand

if TYPE_CHECKING:
    from grader.vgpu.frontends.mpi.dispatch import Mpi
    from grader.vgpu.frontends.mpi.posts import Link

_FRONT_ENDS = {
    "cupy": ("cupy", "cupyx", "cupy_backends"),
    "opencl": ("pyopencl",),
    "pycuda": ("pycuda",),
}
_OTHER_LIBRARIES = {"torch", "jax", "triton", "numba_cuda_mlir", "tensorflow", "warp", "taichi"}
_OWN_SECONDS = 0.001  # granted for each operation, which costs our front ends more than a driver
_MAX_CLOCK_READS = 1000


class _UnsupportedImport(Unsupported, ImportError):
    """An ImportError, so that a fallback to Numba works."""


class _MissingImport(Refusal, ImportError):
    """Likewise."""


class _OtherLibraries:
    """An import hook. Code in a GPU library that we cannot run is unmeasured, not wrong."""

    def __init__(self) -> None:
        self.refused: set[str] = set()

    def find_spec(self, name: str, path: object = None, target: object = None) -> None:
        if name in _OTHER_LIBRARIES:
            self.refused.add(name)
            raise _UnsupportedImport(f"code that uses {name}")


class VirtualDevice(Device):
    name = card.NAME
    kind = "virtual"

    def __init__(
        self, files: StudentFiles, deadline: Deadline, *, numba_now: bool = True, **options: Any
    ) -> None:
        """Numba is slow to load, and can wait for its import. The options are a VirtualGpu's."""
        self._files = files
        self.deadline = deadline
        self.gpu = gpu.VirtualGpu(files, deadline.paused, **options)
        self.gpu.timeline.on_enqueue = functools.partial(deadline.extend, _OWN_SECONDS)
        DeviceLeaks(self.gpu)
        self._children: Children | None = None  # of graded calls on several GPUs
        self._mpi: Mpi | None = None
        self._lock = threading.RLock()
        self._stopped: BaseException | None = None
        self._traced: int | None = None  # how many operations are the student's, if not all
        self.clock_reads: list[ClockRead] = []
        watch_clocks(files, self.note_clock)
        self._catchable: tuple[type[BaseException], ...] = (
            DeviceError,
            MemoryError,
            RecursionError,
        )
        self._variables = set(os.environ)
        hooks.connect(self)
        if numba_now:
            self._install_numba()
        else:
            OnFirstImport(["numba"], self.guarded(self._install_numba))
        sys.meta_path.insert(0, others := _OtherLibraries())
        self.refused_imports = others.refused
        for name, packages in _FRONT_ENDS.items():
            OnFirstImport(packages, functools.partial(self.guarded(self._install), name))
        OnFirstImport(["mpi4py"], self._install_mpi4py)

    @contextmanager
    def running(
        self, reply: Reply, *, disturb: Disturbance = None, timed: bool = False
    ) -> Iterator[None]:
        self.gpu.begin(disturb=disturb)
        if self._children:
            self._children.begin_call()
        self._stopped, self.clock_reads, self._traced = None, [], None
        hooks.is_checking = disturb != "unchecked"
        hooks.allow(math.inf if self.gpu.host_use.is_script else hooks.GRADED_LOOKS)
        try:
            with unset_host_memory():
                yield
        finally:
            if self._mpi:
                self._mpi.end_call()
            if self._children:
                self._stopped = self._children.join_call() or self._stopped
            for finding in numba_bounds.take_findings():
                self.gpu.report(finding)
            for operation in self.gpu.unfreed.values() if self._files.native_here else ():
                operation.is_leaked = True
            reply.trace, reply.findings = self.gpu.trace_with_costs(), self.gpu.findings
            reply.trace.operations = reply.trace.operations[: self._traced]
            reply.trace.clock_reads = self.clock_reads
            # Whatever the program made of it, this is why the call went wrong.
            if isinstance(self._stopped, Halt | Unsupported):
                reply.error = explain(self._stopped, self._files)
            elif self._stopped:
                reply.fault = "".join(traceback.format_exception(self._stopped))

    @contextmanager
    def untraced(self) -> Iterator[None]:
        self._traced = len(self.gpu.trace.operations)
        yield

    def warm_up(self) -> None:
        from grader.vgpu.frontends.numba.health import compile_idle_kernel

        compile_idle_kernel()

    def limit_operations(self, count: int | None) -> None:
        self.gpu.timeline.max_enqueued = count

    def use_devices(self, count: int) -> None:
        self.gpu.devices.count = count
        if count > 1 and not self._children:
            self._children = Children(self.gpu)

    def become_rank(self, link: "Link", tell: Callable[[object], None]) -> None:
        """In a fork of the worker, to which it can `tell` what a script does."""
        self.deadline.move_here()
        self.gpu.devices.is_of_rank = True
        self.mpi(link)

    def mpi(self, link: "Link | None" = None) -> "Mpi":
        """Unless this is one of several ranks, the first use makes it the only one."""
        if not self._mpi:
            from grader.vgpu.frontends.mpi import dispatch, matching

            with self.deadline.paused():
                clock = self.deadline.used_and_left
                self._mpi = dispatch.Mpi(self.gpu, link or matching.Alone(), clock)
        return self._mpi

    def start_afresh(self) -> None:
        self.gpu.imports += 1
        numba_bounds.is_on = True  # so not in a script, which may time its CPU code

    def run_dry(
        self, call: Callable[..., object], arguments: tuple[Any, ...], request: DryRun
    ) -> Reach | None:
        return dry_run.reach_of(call, arguments, request, self.gpu)

    def forecast(
        self, prepare: Callable[..., Any], arguments: Any, request: ForecastRun, reply: Reply
    ) -> object:
        return forecast_run.forecast(prepare, arguments, request, self.gpu, self._files, reply)

    def finish(self, answer: list[NDArray[Any]]) -> None:
        self.guarded(self.gpu.judge_answer)(answer)

    def advise_on_program(self) -> None:
        self.guarded(self.gpu.host_use.advise_on_unused)()

    def used(self, pattern: int, *, may_be_chance: bool = False) -> None:
        self.guarded(self.gpu.host_use.used)(pattern, may_be_chance=may_be_chance)

    def read(self, array: NDArray[Any]) -> None:
        bus = self.gpu.ordering.bus
        if bus.on_device and (place := self.gpu.memory.host_place(array.ctypes.data)):
            bus.host_used(place.allocation, array.nbytes, self._files.here())
            if place.allocation.kind == "managed" and array.size:
                pages = self.gpu.ordering.pages
                which = pages.table(place.allocation).pages(place.offset, array.nbytes)
                pages.host_used(place.allocation, which, self._files.here(), writes=False)

    def note_clock(self, where: Location) -> None:
        if len(self.clock_reads) < _MAX_CLOCK_READS:
            self.clock_reads.append(ClockRead(len(self.gpu.trace.operations), where))

    def _install_numba(self) -> None:
        """With the settings that we began with, whatever the program has asked for since."""
        for name in os.environ.keys() - self._variables:
            if name.startswith("NUMBA_"):
                del os.environ[name]
        # Loading a library makes many objects and little garbage.
        with collector_paused(), bfloat16_on_demand():
            from grader.vgpu.frontends.numba import frontend

        frontend.install(self.gpu, self.guarded)
        rewriting.hide_from_numba()
        numba_bounds.install(self._files)
        freeze_numba_settings()
        self._catchable += (frontend.DriverError,)

    @collector_paused()
    def _install(self, front_end: str) -> None:
        import_module(f"grader.vgpu.frontends.{front_end}.frontend").install(self.gpu, self.guarded)

    def _install_mpi4py(self) -> None:
        from grader.worker.devices import mpi

        def answer(name: str, words: Sequence[int]) -> int:
            if self._stopped:  # the program has caught the error, and goes on
                raise self._stopped
            try:
                return self.mpi().answer(name, words)
            except BaseException as error:
                self._files.pin(error)
                raise

        try:
            with self.deadline.paused():
                mpi.connect_python(self.guarded(answer))
        except Refusal as lack:
            if self.gpu.host_use.is_script:
                raise _MissingImport(lack.finding) from None
            raise _UnsupportedImport("MPI, which is not installed") from None
        self.guarded(self.mpi)().rank.polls_fail_until = mpi.polls_fail_until()
        os.environ["MPI4PY_MPIABI"] = "mpich"
        import_module("mpi4py")

    def guarded(self, function: Callable[..., Any]) -> Callable[..., Any]:
        """One thread at a time, and a note of any failure that is not the program's to catch."""

        @functools.wraps(function)
        def guarded(*arguments: Any, **options: Any) -> Any:
            with self._lock:
                try:
                    return function(*arguments, **options)
                except self._catchable:
                    raise
                except BaseException as error:
                    self._stopped = self._stopped or error
                    raise

        return guarded

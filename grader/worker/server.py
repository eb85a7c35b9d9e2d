"""Answers the grader's requests, one at a time, until the channel closes.

`_Server.answer` is the list of requests. Student code always runs inside three contexts: the
device, which records it, the deadline, which stops it, and `_StudentCode`, which marks what it
raises as the student's. Any other exception goes into the reply as a fault of ours.
"""

import gc
import inspect
import os
import sys
import traceback
import warnings
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from importlib import import_module
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any, cast

import msgspec
import numpy as np

from grader.model import wire
from grader.model.codes import Code
from grader.model.finding import MAIN_GUARD_HINT, Finding
from grader.model.messages import (
    AnyRequest,
    Call,
    DryRun,
    Execute,
    FindRaces,
    Load,
    Native,
    OthersShare,
    Pruning,
    Reply,
    WarmUp,
)
from grader.model.trace import CpuWork
from grader.vgpu.execution.runtime.store import STORE
from grader.worker import answers
from grader.worker.channel import Channel
from grader.worker.clocks.call_time import Clock
from grader.worker.clocks.deadline import Deadline
from grader.worker.devices import processor
from grader.worker.devices.base import Device
from grader.worker.errors import fault_attribution
from grader.worker.errors.exceptions import explain
from grader.worker.errors.host_leaks import use_reserve
from grader.worker.errors.missing_library import not_installed
from grader.worker.host_code import hooks
from grader.worker.lines import host_lines
from grader.worker.lines.locator import StudentFiles
from grader.worker.loading import file_access, plot_stubs
from grader.worker.loading.loader import Program

if TYPE_CHECKING:
    from grader.worker.devices.virtual_gpu import VirtualDevice
    from grader.worker.native.backends import Backend
    from grader.worker.native.program import NativeProgram

_COMPILER_PATIENCE = 5  # time limits; the grader waits for six
_MAX_KEPT_BYTES = 512 << 20  # by top-level code, which the calls would then lack
_STAGE = Path(__file__).parents[2]
_REQUESTS: msgspec.json.Decoder[AnyRequest] = msgspec.json.Decoder(AnyRequest)


def serve(device_kind: str, folder: Path, requests: IO[bytes], replies: IO[bytes]) -> None:
    STORE.folder = _STAGE / "cache"
    try:
        server = _Server(device_kind, StudentFiles(folder), Channel(requests, replies))
    except Exception as error:
        return wire.send(replies, Reply(fault=f"{type(error).__name__}: {error}"))
    gc.freeze()  # nothing so far is the student's, or need be searched for garbage again
    gc.enable()
    wire.send(replies, Reply(built=STORE.take_new()), server.device.name)
    process = os.getpid()
    while True:
        try:
            request, arguments = wire.receive(requests, _REQUESTS)
        except EOFError:
            return
        if isinstance(request, Call) and request.on_signal and not requests.read(1):
            return
        reply, value = server.answer(request, arguments)
        if os.getpid() != process:  # a fork of the student's has come back here
            return
        reply.built = STORE.take_new()
        wire.send(replies, reply, value)


def _open_device(kind: str, files: StudentFiles, deadline: Deadline) -> Device:
    if kind == "virtual":
        from grader.worker.devices.virtual_gpu import VirtualDevice

        # Only a guess at what to load first. An empty folder is yet to be filled.
        texts = [path.read_bytes() for path in files.folder.rglob("*") if path.is_file()]
        numba_now = not texts or any(b"import" in text and b"numba" in text for text in texts)
        return VirtualDevice(files, deadline, numba_now=numba_now)
    if kind == "gpu":
        from grader.worker.devices.real_gpu import RealGpuDevice

        return RealGpuDevice(files)
    return Device()


def _native_backend(device: Device, files: StudentFiles) -> "Backend":
    from grader.worker.native.backends import Backend, RealGpuBackend

    if device.kind == "virtual":
        from grader.worker.native.virtual_backend import VirtualBackend

        return VirtualBackend(cast("VirtualDevice", device), files)
    return RealGpuBackend(device.compute_capability) if device.kind == "gpu" else Backend()


class _Server:
    def __init__(self, device_kind: str, files: StudentFiles, channel: Channel) -> None:
        self._files = files
        self._channel = channel
        self._is_settled = False
        self._deadline = Deadline()
        self.device = _open_device(device_kind, files, self._deadline)
        self._program: Program | None = None
        self._native: NativeProgram | None = None
        self._function: Callable[..., Any] = lambda: None
        self._reload: Callable[[], Callable[..., Any]] = lambda: self._function
        self._last_answer = answers.PreviousAnswer(None)

    def answer(self, request: AnyRequest, arguments: Any) -> tuple[Reply, object]:
        reply = Reply()
        value: object = None
        fault_attribution.before(request)
        try:
            if isinstance(request, Load) and request.native:
                self._load_native(request, request.native, reply)
            elif isinstance(request, Load):
                self._load(request, reply)
            elif isinstance(request, Execute):
                if not os.environ.get("GRADE_IN_PLACE"):
                    file_access.copy_into_working_folder(self._files.folder)
                name = "native_program" if request.native else "python_script"
                with self._channel.open():
                    module = import_module(f"grader.worker.script.{name}")
                    module.execute(request, self._files, self._channel, reply)
            elif isinstance(request, FindRaces):
                from grader.worker.threads.thread_sanitiser import find_races

                value = find_races(request, arguments, self._files, reply)
            elif isinstance(request, DryRun):
                self._run_dry(request, arguments, reply)
            elif isinstance(request, WarmUp):
                self.device.warm_up()
            elif isinstance(request, OthersShare):
                value = self.device.others_share()
            else:
                value = self._call(request, arguments, reply)
        except _StudentError as failure:
            cause = self._program.root_cause(failure.cause) if self._program else failure.cause
            reply.error = reply.error or not_installed(cause, self._files)
            reply.error = reply.error or explain(cause, self._files)
        except Exception:
            reply.fault = traceback.format_exc()
        fault_attribution.after(reply, self._files)
        for stream in (sys.__stdout__, sys.__stderr__):
            if stream and not stream.closed:
                stream.flush()
        return reply, value

    def _load_native(self, request: Load, native: Native, reply: Reply) -> None:
        from grader.worker.native.program import NativeProgram

        if not self._native:
            file_access.copy_into_working_folder(self._files.folder)
            os.chdir(Path(request.file).parent)
            self._files.origins = request.origins
            backend = _native_backend(self.device, self._files)
            seconds = request.seconds * _COMPILER_PATIENCE
            with _StudentCode(is_native=True):
                self._function = self._native = NativeProgram(
                    native, request.file, self._files, backend, self._deadline, seconds
                )
            reply.findings = self._native.warnings
        self.device.limit_operations(None)
        at_load = Reply()
        with (
            self.device.running(at_load),
            self._deadline.within(request.seconds),
            _StudentCode(is_native=True),
        ):
            self._native.load()
        reply.fault = at_load.fault

    def _load(self, request: Load, reply: Reply) -> None:
        warnings.simplefilter("ignore")  # libraries warn that test cases are small
        if not self._is_settled:
            self._is_settled = True
            file_access.prepare_working_folder(self._files.folder, request.file)
            plot_stubs.install()
            processor.fix_cores_for_python()
        self._program = None
        self._reload = lambda: Program(self._files, request).function(request.function)
        self.device.start_afresh()
        self.device.limit_operations(None)
        before = _data_bytes()
        at_import = Reply()  # what top-level code does on the device is not graded
        with (
            self.device.running(at_import),
            self._deadline.within(request.seconds, pausable=False),
            _StudentCode(),
        ):
            self._program = Program(self._files, request)
            self._function = self._program.function(request.function)
        reply.fault = at_import.fault
        if request.pruning < Pruning.STRICT:
            errors = (finding for finding in at_import.findings if finding.severity == "error")
            if misuse := at_import.error or next(errors, None):
                reply.error = msgspec.structs.replace(misuse, code=Code.TOP_LEVEL_CODE)
            elif _data_bytes() - before > _MAX_KEPT_BYTES:
                reply.error = Finding(
                    code=Code.OUT_OF_MEMORY, message="The import keeps much memory."
                )
        if reply.error:
            return
        for names, error in sorted(
            self._program.skipped, key=lambda pair: request.function not in pair[0]
        )[:1]:
            cause = explain(error, self._files)
            hint = MAIN_GUARD_HINT if cause.code == Code.EXCEPTION else ""
            if request.function in names:
                hint = f"It defines {request.function}, so another definition was graded."
            message = f"This failed at import, and was skipped. {cause.message}"
            reply.findings = [
                msgspec.structs.replace(
                    cause, code=Code.TOP_LEVEL_CODE, severity="advice", message=message, hint=hint
                )
            ]

    def _call(self, request: Call, arguments: tuple[Any, ...], reply: Reply) -> object:
        originals = {
            index: item.copy()
            for index, item in enumerate(arguments)
            if isinstance(item, np.ndarray) and not request.timed
        }

        def changed() -> list[int]:
            return [n for n, old in originals.items() if not _is_unchanged(arguments[n], old)]

        watch: AbstractContextManager[None] = nullcontext()
        if self._native:
            watch = self._native.serving(request, reply)
        elif request.watch_arguments:
            watch = host_lines.noting_change(lambda: bool(changed()), self._files, reply)
        elif not request.timed:
            watch = host_lines.noting_return(self._files, reply)
        work = CpuWork() if request.watch_threads else None
        self.device.limit_operations(request.operations)
        running = self.device.running(reply, disturb=request.disturb, timed=request.timed)
        with running, self._deadline.within(request.seconds), _StudentCode(bool(self._native)):
            if work and request.disturb:
                from grader.worker.threads import unused_work

                with watch, hooks.not_looking():
                    return unused_work.count_again(request, self._function, arguments, self._reload)
            clock = Clock()
            with watch, _counting(work) if work else nullcontext():
                value = self._function(*arguments)
            if not request.timed:
                reply.changed_last_answer = self._last_answer.is_changed_by(value)
                self._last_answer = answers.PreviousAnswer(value)
            value = answers.on_host(value)
            cells = np.asarray(value) if isinstance(value, float | np.floating) else value
            # Putting a view into row order is transport, and no timed device looks at the cells.
            self.device.finish([] if request.timed else wire.arrays_in(cells))
            sample_cells = answers.sample_cells(value) if request.timed else []
            clock.stop(reply)
        if request.timed:
            value = answers.copied(value)
            if answers.sample_cells(value) != sample_cells:
                reply.error = reply.error or answers.CHANGED_LATE
        reply.trace.cpu = work
        reply.changed_arguments = list(map(self._parameter_name, changed()))
        return value

    def _run_dry(self, request: DryRun, arguments: tuple[Any, ...], reply: Reply) -> None:
        call = Call(seconds=request.seconds, timed=True)  # so that its arrays are not copied
        with self._native.serving(call, Reply()) if self._native else nullcontext():
            reply.reach = self.device.run_dry(self._function, arguments, request)

    def _parameter_name(self, index: int) -> str:
        try:
            return list(inspect.signature(self._function).parameters)[index]
        except (ValueError, TypeError, IndexError):
            return f"argument {index + 1}"


class _StudentError(Exception):
    def __init__(self, cause: BaseException) -> None:
        self.cause = cause


class _StudentCode:
    """Marks what is raised inside as the student's. Anything else is a fault of ours."""

    def __init__(self, is_native: bool = False) -> None:
        """C raises nothing, so there only our own findings are the student's."""
        self._is_native = is_native

    def __enter__(self) -> None:
        pass

    def __exit__(self, kind: object, error: BaseException | None, trace: object) -> None:
        if isinstance(error, MemoryError):
            use_reserve()
        is_finding = hasattr(error, "finding") or isinstance(error, MemoryError)
        if error is not None and (is_finding or not self._is_native):
            raise _StudentError(error)


@contextmanager
def _counting(work: CpuWork) -> Iterator[None]:
    from grader.worker.threads.work_counter import counting

    with hooks.not_looking(), counting(work):  # a look at the tracers would count as work
        yield


def _data_bytes() -> int:
    return int(Path("/proc/self/statm").read_text().split()[5]) * os.sysconf("SC_PAGE_SIZE")


def _is_unchanged(array: np.ndarray, original: np.ndarray) -> bool:
    """By bytes, so that NaN equals itself. Giving an argument another shape harms nobody."""
    return np.array_equal(array.reshape(-1).view(np.uint8), original.reshape(-1).view(np.uint8))

"""Answers the grader's requests: load the submission, call its function."""

import inspect
import os
import sys
import time
import traceback
import warnings
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import IO, Any

import msgspec
import numpy as np

from grader.model import wire
from grader.model.finding import MAIN_GUARD_HINT, Finding
from grader.model.messages import AnyRequest, Call, Execute, Load, Reply
from grader.worker import own_files, plots, watching
from grader.worker.deadline import Deadline
from grader.worker.devices import Device
from grader.worker.explain import explain
from grader.worker.loader import Program
from grader.worker.locator import StudentFiles

_MAX_KEPT_BYTES = 512 << 20  # by top-level code, which the calls would then lack
_REQUESTS: msgspec.json.Decoder[AnyRequest] = msgspec.json.Decoder(AnyRequest)


def serve(device_kind: str, folder: Path, requests: IO[bytes], replies: IO[bytes]) -> None:
    try:
        server = _Server(device_kind, StudentFiles(folder))
    except Exception as error:
        return wire.send(replies, Reply(fault=f"{type(error).__name__}: {error}"))
    wire.send(replies, Reply(), server.device.name)
    process = os.getpid()
    while True:
        try:
            request, arguments = wire.receive(requests, _REQUESTS)
        except EOFError:
            return
        reply, value = server.answer(request, arguments)
        if os.getpid() != process:  # a fork of the student's has come back here
            return
        wire.send(replies, reply, value)


def _open_device(kind: str, files: StudentFiles, deadline: Deadline) -> Device:
    if kind == "virtual":
        from grader.worker.virtual import VirtualDevice

        return VirtualDevice(files, deadline)
    if kind == "gpu":
        from grader.worker.hardware import HardwareDevice

        return HardwareDevice(files)
    return Device()


class _Server:
    def __init__(self, device_kind: str, files: StudentFiles) -> None:
        self._files = files
        self._is_settled = False
        self._deadline = Deadline()
        self.device = _open_device(device_kind, files, self._deadline)
        self._program: Program | None = None
        self._function: Callable[..., Any] = lambda: None

    def answer(self, request: AnyRequest, arguments: Any) -> tuple[Reply, object]:
        reply, value = Reply(), None
        try:
            if isinstance(request, Load):
                self._load(request, reply)
            elif isinstance(request, Execute):
                from grader.worker.script import execute

                if not os.environ.get("GRADE_IN_PLACE"):
                    own_files.copy_into_working_folder(self._files.folder)
                execute(request, self._files, reply)
            else:
                value = self._call(request, arguments, reply)
        except _StudentError as failure:
            cause = self._program.root_cause(failure.cause) if self._program else failure.cause
            reply.error = reply.error or explain(cause, self._files)
        except Exception:
            reply.fault = traceback.format_exc()
        for stream in (sys.__stdout__, sys.__stderr__):
            if stream and not stream.closed:
                stream.flush()
        return reply, value

    def _load(self, request: Load, reply: Reply) -> None:
        warnings.simplefilter("ignore")  # libraries warn that test cases are small
        if not self._is_settled:
            self._is_settled = True
            own_files.settle_in(self._files.folder, request.file)
            plots.install()
        self._program = None
        self.device.start_afresh()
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
        if not request.pruned:
            errors = (finding for finding in at_import.findings if finding.severity == "error")
            if misuse := at_import.error or next(errors, None):
                reply.error = msgspec.structs.replace(misuse, code="top-level-code")
            elif _data_bytes() - before > _MAX_KEPT_BYTES:
                reply.error = Finding(code="out-of-memory", message="The import keeps much memory.")
        if reply.error:
            return
        for names, error in sorted(
            self._program.skipped, key=lambda pair: request.function not in pair[0]
        )[:1]:
            cause = explain(error, self._files)
            hint = MAIN_GUARD_HINT if cause.code == "exception" else ""
            if request.function in names:
                hint = f"It defines {request.function}, so another definition was graded."
            message = f"This failed at import, and was skipped. {cause.message}"
            reply.findings = [
                msgspec.structs.replace(
                    cause, code="top-level-code", severity="advice", message=message, hint=hint
                )
            ]

    def _call(self, request: Call, arguments: tuple[Any, ...], reply: Reply) -> object:
        originals = [np.copy(item) if isinstance(item, np.ndarray) else None for item in arguments]

        def changed() -> list[int]:
            pairs = enumerate(zip(arguments, originals, strict=True))
            return [n for n, (now, old) in pairs if old is not None and not _is_unchanged(now, old)]

        watch: AbstractContextManager[None] = nullcontext()
        if request.watch_arguments:
            watch = watching.noting_change(lambda: bool(changed()), self._files, reply)
        elif not request.timed:
            watch = watching.noting_return(self._files, reply)
        running = self.device.running(reply, disturb=request.disturb, timed=request.timed)
        with running, self._deadline.within(request.seconds), _StudentCode():
            start = time.perf_counter()
            try:
                with watch:
                    value = self._function(*arguments)
                value = _on_host(value)
            except AssertionError as error:
                # The program's own check saw the poison before we could.
                self.device.finish(_arrays_at(error, self._files))
                raise
            self.device.finish(wire.arrays_in(value))
            reply.call_ms = (time.perf_counter() - start) * 1e3
        reply.changed_arguments = list(map(self._parameter_name, changed()))
        return value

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

    def __enter__(self) -> None:
        pass

    def __exit__(self, kind: object, error: BaseException | None, trace: object) -> None:
        if error is not None:
            raise _StudentError(error)


def _data_bytes() -> int:
    return int(Path("/proc/self/statm").read_text().split()[5]) * os.sysconf("SC_PAGE_SIZE")


def _arrays_at(error: BaseException, files: StudentFiles) -> list[np.ndarray]:
    return [
        np.ndarray.view(value, np.ndarray)
        for frame, line in traceback.walk_tb(error.__traceback__)
        if files.resolve(frame.f_code.co_filename, line)
        for value in frame.f_locals.values()
        if isinstance(value, np.ndarray)
    ]


def _is_unchanged(array: np.ndarray, original: np.ndarray) -> bool:
    """By bytes, so that NaN equals itself. Giving an argument another shape harms nobody."""
    return np.array_equal(array.reshape(-1).view(np.uint8), original.reshape(-1).view(np.uint8))


def _on_host(value: Any, depth: int = 0) -> Any:
    """The answer with its device arrays fetched."""
    if isinstance(value, np.ndarray):
        return np.ndarray.view(value, np.ndarray)
    if hasattr(value, "copy_to_host"):
        return value.copy_to_host()
    if hasattr(value, "get") and hasattr(value, "dtype"):  # CuPy's and PyOpenCL's arrays
        return value.get()
    if isinstance(value, tuple | list | dict) and depth < wire.MAX_DEPTH:
        if len(value) > wire.MAX_ITEMS:
            return value
        if isinstance(value, dict):
            return {key: _on_host(item, depth + 1) for key, item in value.items()}
        return tuple(_on_host(item, depth + 1) for item in value)
    return value

"""What the parts of the front end share: the virtual GPU, and the one way into it."""

import functools
import inspect
import operator
import threading
from collections.abc import Callable
from typing import Any, ParamSpec, TypeVar

from grader.model.codes import Code
from grader.model.finding import Finding
from grader.vgpu.driver.gpu import Guard, VirtualGpu
from grader.vgpu.errors import DeviceError
from grader.vgpu.frontends.opencl import hooks

P = ParamSpec("P")
T = TypeVar("T")

_STATUSES: dict[str, tuple[str, str]] = {
    Code.INVALID_LAUNCH: ("RuntimeError", "OUT_OF_RESOURCES"),
    Code.OUT_OF_MEMORY: ("MemoryError", "MEM_OBJECT_ALLOCATION_FAILURE"),
}


class Refusal(Exception):
    """Carries an error that is the program's own past the guard, which would take it for ours."""

    def __init__(self, error: Exception, finding: Finding | None = None) -> None:
        self.error = error
        if finding:
            vars(error)["finding"] = finding


class Driver:
    """There is one, since PyOpenCL's objects are made without any handle to it."""

    gpu: VirtualGpu
    host_stream: int  # for the transfers that no queue was asked for

    def __init__(self) -> None:
        self._chores: list[Callable[[], object]] = []
        self._busy_thread: int | None = None

    def connect(self, gpu: VirtualGpu, guard: Guard) -> None:
        self.gpu = gpu
        self.host_stream = gpu.streams.create(blocking=False)
        self._guarded = guard(self._attempt)

    def call(self, work: Callable[[], T]) -> T:
        if self._busy_thread == threading.get_ident():
            return work()
        result: T
        result, error = self._guarded(work)
        if error:
            raise error
        return result

    def soon(self, chore: Callable[[], object]) -> None:
        """For finalisers, which the collector may run in the middle of any other work."""
        self._chores.append(chore)
        if self._busy_thread is None:
            self.call(lambda: None)

    def _attempt(self, work: Callable[[], T]) -> tuple[T | None, Exception | None]:
        self._busy_thread = threading.get_ident()
        try:
            return work(), None
        except Refusal as refusal:
            return None, refusal.error
        except DeviceError as problem:
            kind, status = _STATUSES.get(problem.finding.code, ("LogicError", "INVALID_VALUE"))
            error = hooks.error(kind, "OpenCL", status, str(problem))
            return None, Refusal(error, problem.finding).error
        finally:
            try:
                while self._chores:
                    self._chores.pop(0)()
            finally:
                self._busy_thread = None


driver = Driver()


def entry(function: Callable[P, T]) -> Callable[P, T]:
    """Marks what programs call."""

    @functools.wraps(function)
    def entered(*arguments: P.args, **options: P.kwargs) -> T:
        def work() -> T:
            try:
                return function(*arguments, **options)
            except TypeError as error:
                try:
                    inspect.signature(function).bind(*arguments, **options)
                except TypeError:
                    raise Refusal(error) from None
                raise

        return driver.call(work)

    return entered


def refuse(routine: str, status: str, message: str = "", finding: Finding | None = None) -> Refusal:
    """What PyOpenCL raises when the driver answers with one of the INVALID_ codes."""
    kind = "LogicError" if status.startswith("INVALID_") else "RuntimeError"
    return Refusal(hooks.error(kind, routine, status, message), finding)


def expect(value: object, kind: type[T]) -> T:
    if not isinstance(value, kind):
        raise Refusal(TypeError(f"expected a {kind.__name__}, not {type(value).__name__}"))
    return value


def converted(convert: Callable[..., Any], *values: Any) -> Any:
    """A conversion of the program's values. If it fails, that is the program's error."""
    try:
        return convert(*values)
    except Exception as error:
        raise Refusal(error) from None


def size_of(value: Any) -> int:
    number: int = converted(operator.index, value)
    if number < 0:
        raise Refusal(TypeError(f"a size or an offset cannot be {number}"))
    return number


class Described:
    """PyOpenCL answers `x.name` and `x.get_info(table.NAME)` alike."""

    _info_table: Any

    @property
    def int_ptr(self) -> int:
        return id(self)

    @property
    def reference_count(self) -> int:
        return 1

    def get_info(self, key: int) -> Any:
        name = self._info_table.to_string(key, "%d").lower()
        if not hasattr(self, name):
            raise hooks.error("LogicError", f"{type(self).__name__}.get_info", "INVALID_VALUE")
        return getattr(self, name)

"""The way from a program into the look-alike, which tells its mistakes from ours.

An error that CuPy would raise travels as a `Refusal` until it is outside the guard. Any other
exception meets the guard, and so is a fault of the grader.
"""

import functools
import threading
from collections.abc import Callable, Hashable
from typing import Any, ParamSpec, TypeVar

from grader.model.finding import Finding
from grader.vgpu.driver.gpu import Guard, VirtualGpu

_P = ParamSpec("_P")
_T = TypeVar("_T")


class Refusal(Exception):
    """Carries the exception that the program gets, and the finding that explains it."""

    def __init__(self, error: Exception, finding: Finding | None = None) -> None:
        self.error = error
        if finding:
            vars(error)["finding"] = finding


class CUDARuntimeError(RuntimeError):
    pass


class CUDADriverError(RuntimeError):
    pass


class OutOfMemoryError(MemoryError):
    pass


class _Session:
    gpu: VirtualGpu
    attempt: Callable[..., Any]
    free: Callable[..., Any]

    def __init__(self) -> None:
        self._compiled: dict[Hashable, Any] = {}
        self._imports = -1

    def open(self, gpu: VirtualGpu, guard: Guard) -> None:
        self.gpu, self.attempt, self.free = gpu, guard(_attempt), guard(gpu.free)

    @property
    def compiled(self) -> dict[Hashable, Any]:
        """What CuPy would not compile again. A new import stands for a new process."""
        if self._imports != self.gpu.imports:
            self._imports, self._compiled = self.gpu.imports, {}
        return self._compiled


class _Thread(threading.local):
    is_inside = False


session = _Session()
_thread = _Thread()


def entry(function: Callable[_P, _T]) -> Callable[_P, _T]:
    """Marks a function that programs call. It must not call back into the program."""

    @functools.wraps(function)
    def entered(*arguments: _P.args, **options: _P.kwargs) -> _T:
        if _thread.is_inside:
            return function(*arguments, **options)
        outcome: _T = session.attempt(function, arguments, options)
        if isinstance(outcome, Refusal):
            raise outcome.error from None
        return outcome

    return entered


def _attempt(function: Callable[..., Any], arguments: Any, options: Any) -> Any:
    _thread.is_inside = True
    try:
        return function(*arguments, **options)
    except Refusal as refusal:
        return refusal.with_traceback(None)
    except TypeError as error:
        if error.__traceback__ and error.__traceback__.tb_next:
            raise
        return Refusal(error)  # the arguments do not fit the function
    finally:
        _thread.is_inside = False


class checking_input:
    """Around a call of NumPy or Python on the program's own values: what it refuses, CuPy does."""

    def __enter__(self) -> None:
        pass

    def __exit__(self, kind: object, error: BaseException | None, trace: object) -> None:
        if isinstance(error, TypeError | ValueError | IndexError | ArithmeticError):
            raise Refusal(error.with_traceback(None))


def unsupported_type(value: object) -> Refusal:
    return Refusal(TypeError(f"Unsupported type {type(value)}"))

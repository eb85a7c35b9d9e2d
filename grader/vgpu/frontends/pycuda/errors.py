"""PyCUDA's exceptions, and the checks that its C++ layer makes of every argument."""

import builtins
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

from grader.model.codes import Code
from grader.model.finding import Finding
from grader.vgpu.errors import DeviceError
from grader.vgpu.frontends.cupy.session import Refusal

_T = TypeVar("_T")


class Error(Exception):
    pass


class LogicError(Error):
    pass


class LaunchError(Error):
    pass


class MemoryError(Error):
    pass


class RuntimeError(Error):
    pass


class CompileError(Error):
    def __init__(self, msg: str, command_line: Any, stdout: Any = None, stderr: Any = None) -> None:
        super().__init__(f"{msg}\n{stderr or ''}")
        self.msg, self.command_line, self.stdout, self.stderr = msg, command_line, stdout, stderr


class ArgumentError(TypeError):
    """Boost.Python's, for a call that fits no C++ signature."""


def refusal(error: Exception, hint: str, code: str = Code.EXCEPTION) -> Refusal:
    message = f"{type(error).__name__}: {error}" if code == Code.EXCEPTION else str(error)
    return Refusal(
        error, Finding(code=code, message=message, hint=hint, raised=type(error).__name__)
    )


@contextmanager
def driver_call(name: str) -> Iterator[None]:
    """What the virtual GPU refuses inside, the driver's function of this name refuses."""
    try:
        yield
    except DeviceError as error:
        kind = MemoryError if error.finding.code == Code.OUT_OF_MEMORY else LogicError
        raise Refusal(kind(f"{name} failed: {error}"), error.finding) from None
    except builtins.MemoryError as error:
        raise Refusal(error) from None


def expect(kind: type[_T], value: object, what: str) -> _T:
    if not isinstance(value, kind):
        text = f"{what} must be of the type {kind.__name__}, not {type(value).__name__}"
        raise Refusal(ArgumentError(text))
    return value


def unsigned(value: object, what: str, bits: int = 64) -> int:
    """Not even NumPy's integers will do."""
    if not isinstance(value, int):
        error = ArgumentError(f"{what} must be a Python int, not {type(value).__name__}")
        raise refusal(error, "PyCUDA converts neither floats nor NumPy's numbers. Use int(...).")
    if not 0 <= value < 1 << bits:
        raise Refusal(OverflowError(f"{what} is {value}, which is no unsigned {bits}-bit number"))
    return int(value)

"""How the virtual GPU refuses or stops work."""

from grader.model.codes import Code
from grader.model.finding import Finding

# How the names of CUDA's own headers begin. A kernel is not to blame if one is missing.
TOOLKIT_FILE = (
    r"cu(?:da|rand|blas|fft|sparse|Complex|b/)|cooperative_groups|(?:crt|nv|thrust)/|sm_|texture"
    r"|mma\.h|(?:builtin|device|driver|library|surface|vector)_(?:types|functions)\.h"
)


class Unsupported(Exception):
    """The virtual GPU lacks something. The argument names it."""

    @property
    def finding(self) -> Finding:
        return Finding(
            code=Code.UNSUPPORTED,
            message=f"The virtual GPU cannot run {self}.",
            hint="This is a limit of the grader, not a mistake. The points are left unmeasured.",
        )


class DeviceError(RuntimeError):
    """A request that hardware refuses too. A program may catch it and go on."""

    def __init__(self, finding: Finding) -> None:
        super().__init__(finding.message)
        self.finding = finding


class TooManyRegisters(DeviceError):
    """For the block. CUDA tells this apart from other launches that it refuses."""


class InvalidHandle(DeviceError):
    """Of a stream or an event. `is_harmless` if no answer can be wrong because of it."""

    def __init__(self, reason: str, hint: str = "", *, is_harmless: bool = False) -> None:
        super().__init__(Finding(code=Code.EXCEPTION, message=reason, hint=hint))
        self.is_harmless = is_harmless


class InvalidGraph(InvalidHandle):
    """Its nodes or its edges are."""


class BrokenCapture(InvalidHandle):
    """`kind` is the end of the error's name, as in cudaErrorStreamCaptureUnjoined."""

    def __init__(self, kind: str, reason: str, hint: str = "", *, is_harmless: bool = False):
        super().__init__(reason, hint, is_harmless=is_harmless)
        self.kind = kind


class Halt(BaseException):
    """The call cannot go on. Not an Exception, so that `except Exception` lets it through."""

    def __init__(self, finding: Finding) -> None:
        super().__init__(finding.message)
        self.finding = finding


class NotComputed(Halt):
    """A script needs a value that a big run has left out."""

    def __init__(self) -> None:
        message = "The program was stopped, since it cannot go on without the kernels' values."
        super().__init__(Finding(code=Code.UNSUPPORTED, message=message))


class FailedAssertion(Halt):
    """In a kernel. C can go on, and is told by its next call."""

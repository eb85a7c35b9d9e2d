"""A kernel, and the ways to call it."""

from collections.abc import Callable, Sequence
from typing import Any, Self

import numpy as np

from grader.model.codes import Code
from grader.model.finding import Finding
from grader.model.trace import Dim3
from grader.vgpu import card
from grader.vgpu.execution.launch import LaunchRequest
from grader.vgpu.execution.program import Program
from grader.vgpu.frontends.cupy.api import unsupported
from grader.vgpu.frontends.cupy.arguments import Parameter
from grader.vgpu.frontends.cupy.session import Refusal, checking_input, entry, session
from grader.vgpu.frontends.pycuda import arguments
from grader.vgpu.frontends.pycuda.errors import (
    ArgumentError,
    driver_call,
    expect,
    refusal,
    unsigned,
)
from grader.vgpu.frontends.pycuda.names import NAMES, enum, look_alike
from grader.vgpu.frontends.pycuda.streams import Event, number_of

_VERSION = 10 * card.COMPUTE_CAPABILITY[0] + card.COMPUTE_CAPABILITY[1]


@look_alike
class Function:
    def __init__(self, program: Program, parameters: list[Parameter]) -> None:
        self._program, self._parameters = program, parameters
        self._attributes = {
            "SHARED_SIZE_BYTES": program.static_bytes("shared"),
            "LOCAL_SIZE_BYTES": program.static_bytes("local"),
            "MAX_DYNAMIC_SHARED_SIZE_BYTES": card.MAX_SHARED_BYTES - program.static_bytes("shared"),
            "NUM_REGS": 32,
            "PREFERRED_SHARED_MEMORY_CARVEOUT": -1,
            **dict.fromkeys(("PTX_VERSION", "BINARY_VERSION"), _VERSION),
        }

    def __getattr__(self, name: str) -> Any:
        if name.upper() not in NAMES["function_attribute"]:
            raise AttributeError(f"'Function' object has no attribute {name!r}")
        return self._attribute(name.upper())

    @entry
    def get_attribute(self, attribute: Any, /) -> int:
        name = expect(enum("function_attribute"), attribute, "The attribute").name
        return self._attribute(name)

    @entry
    def _attribute(self, name: str) -> int:
        if name == "MAX_THREADS_PER_BLOCK":
            return self._program.max_threads
        return self._attributes.get(name, 0)

    @entry
    def set_attribute(self, attribute: Any, value: int, /) -> None:
        name = expect(enum("function_attribute"), attribute, "The attribute").name
        self._attributes[name] = expect(int, value, "The value")

    def set_cache_config(self, config: Any, /) -> None:
        """Changes only speed."""

    @entry
    def __call__(
        self,
        *args: Any,
        block: Any = None,
        grid: Any = (1, 1),
        shared: int = 0,
        stream: Any = None,
        texrefs: Any = (),
        time_kernel: bool = False,
        **others: Any,
    ) -> float | None:
        if others:
            raise Refusal(ValueError(f"extra keyword arguments: {','.join(others)}"))
        if block is None:
            hint = "Name the sizes after the kernel's arguments: block=(256, 1, 1), grid=(4, 1)."
            raise refusal(ValueError("must specify block size"), hint, Code.INVALID_LAUNCH)
        if time_kernel and stream is not None:
            raise Refusal(AssertionError("Can't time the kernel on an asynchronous invocation"))
        _refuse_textures(texrefs)
        gpu, sizes = session.gpu, (_sizes(grid, "grid"), _sizes(block, "block", least=3))
        values = [arguments.converted(value, index) for index, value in enumerate(args)]
        for handler in args:
            if isinstance(handler, arguments.In):
                handler.pre_call(stream)
                handler.get_device_alloc().uploaded = None
        outputs = [handler for handler in args if isinstance(handler, arguments.Out)]
        if time_kernel:
            gpu.synchronise()
        start_ms = gpu.timeline.host.ms
        self.launch_with(values, *sizes, shared, stream)
        if stream is None and (outputs or time_kernel):
            gpu.synchronise()
        seconds = (gpu.timeline.host.ms - start_ms) / 1000
        for handler in outputs:
            handler.post_call(stream)
        return seconds if time_kernel else None

    @entry
    def prepare(self, arg_types: Any, texrefs: Any = None) -> Self:
        _refuse_textures(texrefs)
        with checking_input():
            self.arg_format = "".join(map(_letters, arg_types))
        return self

    def prepared_call(self, grid: Any, block: Any, *args: Any, shared_size: int = 0) -> None:
        self.prepared_async_call(grid, block, None, *args, shared_size=shared_size)

    @entry
    def prepared_async_call(
        self, grid: Any, block: Any, stream: Any, *args: Any, shared_size: int = 0
    ) -> None:
        if "arg_format" not in vars(self):
            error = AttributeError("'Function' object has no attribute 'arg_format'")
            raise refusal(error, "Call `prepare` first, with the types of the arguments.")
        sizes = _sizes(grid, "grid"), _sizes(block, "block", least=3)
        self.launch_with(arguments.as_prepared(self.arg_format, args), *sizes, shared_size, stream)

    @entry
    def prepared_timed_call(
        self, grid: Any, block: Any, *args: Any, shared_size: int = 0
    ) -> Callable[[], float]:
        block = _sizes(block, "block")
        start = Event().record()
        self.prepared_call(grid, block, *args, shared_size=shared_size)
        end = Event().record()
        return lambda: end.synchronize().time_since(start) / 1000

    def launch_with(
        self, values: Sequence[Any], grid: Dim3, block: Dim3, shared: int, stream: Any
    ) -> None:
        """Ours, for values that have been converted."""
        program = self._program
        limit = self._attributes["MAX_DYNAMIC_SHARED_SIZE_BYTES"] + program.static_bytes("shared")
        shared, number = unsigned(shared, "The size of shared memory"), number_of(stream)
        with driver_call("cuLaunchKernel"):
            given = arguments.Arguments(program.name, self._parameters, list(values))
            request = LaunchRequest(
                program,
                grid,
                block,
                given.laid_out(),
                shared,
                number,
                arrays=given.arrays(),
                shared_limit=min(limit, card.MAX_OPT_IN_SHARED_BYTES),
                library="pycuda",
            )
            session.gpu.launch(request)


def _sizes(given: Any, what: str, least: int = 0) -> Dim3:
    error: Exception
    if not (isinstance(given, tuple) and least <= len(given) <= 3):
        error = ArgumentError(f"the {what} must be a tuple of {'up to ' * (not least)}three sizes")
    elif not all(isinstance(size, int) for size in given):
        error = ArgumentError(f"each size of the {what} must be a Python int")
    elif min(given, default=0) < 0:
        error = OverflowError(f"no size of the {what} may be negative")
    else:
        x, y, z = map(int, (*given, 1, 1, 1)[:3])
        return x, y, z
    finding = Finding(
        code=Code.INVALID_LAUNCH,
        message=f"In PyCUDA {error}, and it is {given!r:.80}.",
        hint="Write block=(256, 1, 1). Put int(...) around what `/` or NumPy has worked out.",
    )
    raise Refusal(error, finding)


def _letters(kind: Any) -> str:
    """Whatever is no number's type or format stands for a pointer."""
    if isinstance(kind, np.dtype) or (isinstance(kind, type) and issubclass(kind, np.number)):
        dtype = np.dtype(kind)
        return f"{dtype.itemsize}s" if dtype.kind == "V" else dtype.char
    return kind if isinstance(kind, str) else "P"


def _refuse_textures(texrefs: Any) -> None:
    if texrefs:
        unsupported("textures and surfaces")

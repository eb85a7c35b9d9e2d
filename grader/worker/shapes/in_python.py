"""Kernels, and functions of device arrays, in Numba, CuPy, PyCUDA and PyOpenCL.

The library is told from the object that the student's module holds. Only the libraries' public
calls are used, so the same code serves the virtual GPU and a real one.
"""

from collections.abc import Callable, Iterable
from contextlib import suppress
from importlib import import_module
from pathlib import Path
from types import FunctionType, ModuleType
from typing import Any

import numpy as np
from numpy.typing import NDArray

from grader.model.codes import Code
from grader.model.extents import RETURNED
from grader.model.finding import Finding
from grader.model.interface import Interface
from grader.model.messages import KernelLaunch
from grader.worker.compilers.commands import Refusal
from grader.worker.native.arguments import Frame
from grader.worker.shapes.device_call import Argument, DeviceCall, DeviceMemory

_LIBRARIES = ("pycuda", "cupy", "opencl", "numba")  # a module's name is searched in this order


class _Host(DeviceMemory):
    def launch(self, kernel: Any, how: KernelLaunch, arguments: list[Any]) -> None:
        """A reference for the CPU does all the work in one call."""
        kernel(*arguments)


class _Numba(_Host):
    def __init__(self) -> None:
        self._cuda = import_module("numba.cuda")

    def allocate(self, like: NDArray[Any]) -> Any:
        return self._cuda.device_array(like.shape, like.dtype)

    def upload(self, target: Any, source: NDArray[Any]) -> None:
        target.copy_to_device(source)

    def download(self, source: Any, target: NDArray[Any]) -> None:
        source.copy_to_host(target)

    def wait(self) -> None:
        self._cuda.synchronize()

    def launch(self, kernel: Any, how: KernelLaunch, arguments: list[Any]) -> None:
        kernel[how.grid, how.block, 0, how.shared_bytes](*arguments)


class _Cupy(_Host):
    def __init__(self) -> None:
        self._cupy = import_module("cupy")

    def allocate(self, like: NDArray[Any]) -> Any:
        return self._cupy.empty(like.shape, like.dtype)

    def upload(self, target: Any, source: NDArray[Any]) -> None:
        target.set(source)

    def download(self, source: Any, target: NDArray[Any]) -> None:
        target[...] = source.get()

    def wait(self) -> None:
        self._cupy.cuda.Device().synchronize()

    def launch(self, kernel: Any, how: KernelLaunch, arguments: list[Any]) -> None:
        kernel(how.grid, how.block, tuple(map(_as_in_c, arguments)), shared_mem=how.shared_bytes)


class _Pycuda(_Cupy):
    def __init__(self) -> None:
        self._arrays, self._driver = map(import_module, ("pycuda.gpuarray", "pycuda.driver"))

    def allocate(self, like: NDArray[Any]) -> Any:
        return self._arrays.empty(like.shape, like.dtype)

    def wait(self) -> None:
        self._driver.Context.synchronize()

    def launch(self, kernel: Any, how: KernelLaunch, arguments: list[Any]) -> None:
        kernel(*map(_as_in_c, arguments), grid=how.grid, block=how.block, shared=how.shared_bytes)


class _Opencl(_Host):
    def __init__(self, kernel: Any) -> None:
        self._cl = import_module("pyopencl")
        self._queue = self._cl.CommandQueue(kernel.context)

    def allocate(self, like: NDArray[Any]) -> Any:
        flags = self._cl.mem_flags.READ_WRITE
        return self._cl.Buffer(self._queue.context, flags, max(like.nbytes, 1))

    def upload(self, target: Any, source: NDArray[Any]) -> None:
        self._cl.enqueue_copy(self._queue, target, source)

    def download(self, source: Any, target: NDArray[Any]) -> None:
        self._cl.enqueue_copy(self._queue, target, source)

    def wait(self) -> None:
        self._queue.finish()

    def launch(self, kernel: Any, how: KernelLaunch, arguments: list[Any]) -> None:
        """The launch's shared memory is a last argument."""
        local = [self._cl.LocalMemory(how.shared_bytes)] if how.shared_bytes else []
        items = tuple(blocks * threads for blocks, threads in zip(how.grid, how.block, strict=True))
        kernel(self._queue, items, how.block, *map(_as_in_c, arguments), *local)


_MEMORIES: dict[str, Callable[[], _Host]] = {"cupy": _Cupy, "pycuda": _Pycuda, "numba": _Numba}


def kernel_among(names: dict[str, Any], name: str, *, is_on_cpu: bool) -> Any:
    """The object of that name, or that kernel of a compiled module. None if there is neither."""
    found = names.get(name)
    if isinstance(found, FunctionType) and not is_on_cpu:
        return import_module("numba.cuda").jit(found)
    if callable(found):
        return found
    for holder in list(names.values()):
        if type(holder).__name__ in ("RawModule", "SourceModule"):
            try:
                return holder.get_function(name)
            except Exception as error:  # each library has its own for a name that it lacks
                if "not found" not in str(error).lower().replace("_", " "):
                    raise
        elif type(holder).__name__ == "Program" and _library_of(holder) == "opencl":
            with suppress(AttributeError):
                return getattr(holder, name)
    return None


def names_of_opencl_file(path: Path) -> dict[str, Any]:
    """As if a Python file had built it."""
    names = {"cl": import_module("pyopencl"), "text": path.read_text()}
    build = "program = cl.Program(cl.create_some_context(False), text).build()"
    exec(compile(build, str(path), "exec"), names)  # under its name, so that it is the student's
    return names


def kernel_call(
    kernel: Any, how: KernelLaunch, arguments: tuple[Any, ...], *, is_on_cpu: bool
) -> DeviceCall:
    library = "" if is_on_cpu else _library_of(kernel)
    memory = _Opencl(kernel) if library == "opencl" else _MEMORIES.get(library, _Host)()
    values = [item[()] if _is_scalar(item) else item for item in arguments]
    placed = [Argument(value, isinstance(value, np.ndarray)) for value in values]
    return DeviceCall(
        memory, placed, lambda given: memory.launch(kernel, how, given), lambda _: tuple(values)
    )


def function_call(
    function: Callable[..., Any], interface: Interface, arguments: tuple[Any, ...], library: str
) -> DeviceCall:
    """It gets the signature's parameters. A number that it is to set is an array of one cell."""
    frame = Frame(interface, arguments, None)
    placed = []
    for parameter, cells in zip(interface.parameters, frame.cells, strict=False):
        if parameter.is_pointer or parameter.can_change:
            is_set = frame.is_given(parameter.name)
            placed.append(Argument(np.atleast_1d(cells), interface.is_on_device(parameter), is_set))
        else:
            placed.append(
                Argument(cells if cells.ndim or cells.dtype.names else cells.item(), False)
            )

    def answer(returned: Any) -> Any:
        if RETURNED in frame.arrays:
            if not isinstance(returned, int | float | np.generic):
                message = (
                    f"{interface.function} should return a number, as in {interface.declaration}."
                )
                raise Refusal(Finding(code=Code.WRONG_RESULT, message=message))
            frame.arrays[RETURNED][...] = returned
        return frame.answer()

    memory = _MEMORIES.get(library, _Host)()
    return DeviceCall(memory, placed, lambda given: function(*given), answer)


def library_among(values: Iterable[object]) -> str:
    """Whose arrays a module's functions expect, going by what it has imported."""
    used = set(map(_library_of, values))
    if "opencl" in used:
        message = "PyOpenCL has no device pointers, so this function cannot be given any."
        raise Refusal(Finding(code=Code.UNSUPPORTED, message=message))
    return next((library for library in _LIBRARIES if library in used), "numba")


def _library_of(value: object) -> str:
    home = value.__name__ if isinstance(value, ModuleType) else type(value).__module__
    return next((library for library in _LIBRARIES if library in home), "")


def _is_scalar(value: object) -> bool:
    return isinstance(value, np.ndarray) and not value.ndim


def _as_in_c(value: Any) -> Any:
    """A plain number has no width, so it gets that of `int` or `float`."""
    return {int: np.int32, float: np.float32, bool: np.bool_}.get(type(value), lambda v: v)(value)

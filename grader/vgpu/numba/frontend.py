"""Points numba-cuda at the virtual GPU. Its typing, compiler and arrays stay the real ones."""

import ctypes
import functools
import inspect
from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

import numpy as np
from numba.cuda import cgutils, dispatcher, types
from numba.cuda.core import config
from numba.cuda.cudadrv import devicearray
from numba.cuda.cudadrv import driver as numba_driver

from grader.vgpu.errors import Unsupported
from grader.vgpu.gpu import VirtualGpu
from grader.vgpu.launch import ArrayArgument, LaunchRequest
from grader.vgpu.numba.driver import Driver, stream_number
from grader.vgpu.numba.indexing import with_axis_checks
from grader.vgpu.program import Program
from grader.vgpu.runtime.layout import MAX_THREADS

Guard = Callable[[Callable[..., Any]], Callable[..., Any]]
DriverError: type[Exception] = numba_driver.CudaAPIError

_DATA_POINTER = 4  # its place among the words that Numba passes for an array


def install(gpu: VirtualGpu, guard: Guard = lambda function: function) -> None:
    """Once a process. `guard` wraps every way from Numba into the virtual GPU."""
    _replace_driver(Driver(gpu), guard)
    _replace_kernels(gpu, guard)
    _replace_host_arguments()
    cgutils.get_item_pointer = with_axis_checks(cgutils.get_item_pointer)
    config.CUDA_DEALLOCS_COUNT = 0  # no deferred frees: the shadow makes memory dear


def _replace_driver(driver: Driver, guard: Guard) -> None:
    def wrap(_: object, name: str) -> Callable[..., Any]:
        def missing(*arguments: object) -> None:
            raise Unsupported(f"the driver call {name}")

        if not name.startswith("cu"):
            raise AttributeError(name)
        function = guard(getattr(driver, name, missing))
        setattr(numba_driver.driver, name, function)
        return function

    allocate_managed = numba_driver.ManagedMemory.__init__

    def allocate_managed_apart(self: Any, *arguments: Any, **options: Any) -> None:
        allocate_managed(self, *arguments, **options)
        self._bufptr_ = driver.host_pointer(int(self.device_pointer))

    numba_driver._logger = numba_driver.make_logger()
    numba_driver.driver.is_initialized = True
    numba_driver.driver.initialization_error = None
    numba_driver.Driver._cuda_python_wrap_fn = wrap
    numba_driver.ExperimentalDevice = driver.device
    numba_driver.ManagedMemory.__init__ = allocate_managed_apart
    numba_driver._to_core_stream = _as_stream


def _as_stream(stream: Any) -> Any:
    if isinstance(stream, numba_driver.Stream):
        return stream
    if stream:
        raise TypeError(f"Expected a Stream object or 0, got {type(stream).__name__}")
    return numba_driver.Stream(numba_driver.binding.CUstream(0))


def _replace_kernels(gpu: VirtualGpu, guard: Guard) -> None:
    create = dispatcher.CUDADispatcher.__init__
    run = guard(gpu.launch)

    @guard
    def compile_ptx(ptx: str, entry: str, name: str) -> Program:
        return gpu.load([ptx], name).kernel(entry, name)

    @functools.wraps(create)
    def create_with_lines(self: Any, py_func: Any, targetoptions: Any, **options: Any) -> None:
        # Every kernel is built one way, so that marks do not depend on debugging switches.
        fixed = {"lineinfo": True, "debug": False, "opt": True, "lto": False}
        create(self, py_func, {**targetoptions, **fixed}, **options)

    def bind(kernel: Any) -> None:
        library = kernel._codelibrary
        kernel.program = compile_ptx(
            library.get_asm_str(), kernel.entry_name, kernel.py_func.__name__
        )
        function = _function(kernel.program)
        library.get_cufunc = lambda: function

    def launch(
        kernel: Any, args: Any, grid: Any, block: Any, stream: Any = 0, shared: int = 0
    ) -> None:
        stream = _as_stream(stream)
        words: list[Any] = []
        arrays, write_backs = [], list[Callable[[], None]]()
        names = list(inspect.signature(kernel.py_func).parameters)
        for index, (type_, value) in enumerate(zip(kernel.argument_types, args, strict=False)):
            first = len(words)
            kernel._prepare_args(type_, value, stream, write_backs, words)
            if isinstance(type_, types.Array) and index < len(names):
                arrays.append(ArrayArgument(names[index], int(words[first + _DATA_POINTER] or 0)))
        if len(words) != len(kernel.program.parameters):
            raise TypeError(f"{kernel.program.name} got {len(args)} arguments, which do not fit it")
        request = LaunchRequest(
            program=kernel.program,
            grid=(int(grid[0]), int(grid[1]), int(grid[2])),
            block=(int(block[0]), int(block[1]), int(block[2])),
            arguments=[
                _packed(word, parameter.nbytes)
                for word, parameter in zip(words, kernel.program.parameters, strict=True)
            ],
            shared_bytes=int(shared),
            stream=stream_number(stream.handle),
            arrays=arrays,
            is_cooperative=kernel.cooperative,
        )
        run(request)
        for write_back in write_backs:
            write_back()

    dispatcher.CUDADispatcher.__init__ = create_with_lines
    dispatcher.CUDADispatcher.enable_caching = lambda self: None
    dispatcher._Kernel.bind = bind
    dispatcher._Kernel.launch = launch


def _function(program: Program) -> SimpleNamespace:
    """What Numba asks of a loaded function."""
    shared, local = program.static_bytes("shared"), program.static_bytes("local")
    return SimpleNamespace(
        handle=0,
        attrs=numba_driver.FuncAttr(32, shared, local, 0, MAX_THREADS),
        kernel=SimpleNamespace(attributes=SimpleNamespace(max_threads_per_block=MAX_THREADS)),
    )


def _packed(word: Any, nbytes: int) -> bytes:
    if isinstance(word, ctypes._SimpleCData):
        return bytes(word).ljust(nbytes, b"\0")[:nbytes]
    return (int(word or 0) % (1 << 8 * nbytes)).to_bytes(nbytes, "little")


def _replace_host_arguments() -> None:
    """A NumPy array passed to a kernel gets its device copy from cuda.core, past the driver."""

    def to_device(value: Any, stream: Any = 0, copy: bool = True, **_: object) -> tuple[Any, bool]:
        if numba_driver.is_device_memory(value) or hasattr(value, "__cuda_array_interface__"):
            return devicearray.auto_device(value)[0]._strided_memory_view_shim, False
        host = value if isinstance(value, np.void) else np.asanyarray(value)
        array = devicearray.auto_device(host, stream=stream, copy=copy, user_explicit=True)[0]
        shim = array._strided_memory_view_shim
        view = SimpleNamespace(
            owner=array, **{name: getattr(shim, name) for name in shim.__slots__}
        )
        return view, bool(host.size)

    devicearray._to_strided_memory_view = to_device

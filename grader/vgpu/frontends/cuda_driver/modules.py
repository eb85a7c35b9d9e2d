"""Loading and linking PTX, and launching its kernels."""

import ctypes
import os
from pathlib import Path

from grader.vgpu import card
from grader.vgpu.driver.gpu import VirtualGpu
from grader.vgpu.errors import Unsupported
from grader.vgpu.execution.program import LoadedModule
from grader.vgpu.frontends.cudart import images
from grader.vgpu.frontends.cudart.calls import Error, Handles, Int, Refused, read, store, write
from grader.vgpu.frontends.cudart.runtime import Runtime

_LOGS = (3, 5)  # the options of the linker that point at a buffer for its messages
_WARP = 32


class Modules:
    """Methods have the driver's names."""

    def __init__(self, gpu: VirtualGpu, runtime: Runtime) -> None:
        self._gpu = gpu
        self._kernels, self._pointers = runtime.kernels, runtime.pointers
        self._handles = gpu.streams.captures.handles
        self._modules = Handles[LoadedModule]("module", self._handles)
        self._links = Handles[list[str]]("linker", self._handles)
        self._linked: dict[int, ctypes.Array[ctypes.c_char]] = {}
        self._functions: dict[tuple[int, str], int] = {}

    def cuModuleLoadData(self, place: int, image: int) -> None:
        self._load(place, images.ptx_at(image))

    def cuModuleLoadDataEx(self, place: int, image: int, n: Int, options: int, values: int) -> None:
        _clear_logs(n, options, values)
        self.cuModuleLoadData(place, image)

    cuModuleLoadFatBinary = cuModuleLoadData

    def cuModuleLoad(self, place: int, path: int) -> None:
        self._load(place, _ptx_in(path))

    def cuModuleUnload(self, module: int) -> None:
        self._modules.remove(module)

    def cuModuleGetFunction(self, place: int, module: int, name: int) -> None:
        loaded, symbol = self._modules[module], ctypes.string_at(name).decode(errors="replace")
        if symbol not in loaded.entries:
            hint = 'C++ changes the name of a kernel that is not declared extern "C".'
            raise Refused(Error.SymbolNotFound, f"The module has no kernel {symbol}.", hint)
        if (module, symbol) not in self._functions:
            self._functions[module, symbol] = next(self._handles)
            self._kernels.add(self._functions[module, symbol], lambda: loaded, symbol)
        store(place, self._functions[module, symbol])

    def cuModuleGetGlobal(self, place: int, size_place: int, module: int, name: int) -> None:
        loaded, symbol = self._modules[module], ctypes.string_at(name).decode(errors="replace")
        if symbol not in loaded.variables:
            raise Refused(Error.SymbolNotFound, f"The module has no variable {symbol}.")
        variable = loaded.variable(symbol)
        for at, value in ((place, variable.address), (size_place, variable.data.size)):
            if at:
                store(at, value)

    def cuLinkCreate(self, n: Int, options: int, values: int, place: int) -> None:
        _clear_logs(n, options, values)
        store(place, self._links.add([]))

    def cuLinkAddData(self, link: int, _: Int, image: int, nbytes: int) -> None:
        self._links[link].append(images.ptx_of(self._pointers.on_host(image, nbytes).tobytes()))

    def cuLinkAddFile(self, link: int, _: Int, path: int) -> None:
        self._links[link].append(_ptx_in(path))

    def cuLinkComplete(self, link: int, place: int, size_place: int) -> None:
        text = images.SEPARATOR.join(self._links[link])
        image = self._linked[link] = ctypes.create_string_buffer(text.encode())
        store(place, ctypes.addressof(image))
        if size_place:
            store(size_place, len(image))

    def cuLinkDestroy(self, link: int) -> None:
        self._links.remove(link)
        self._linked.pop(link, None)

    # fmt: off
    def cuLaunchKernel(
        self, function: int, x: Int, y: Int, z: Int, width: Int, height: Int, depth: Int,
        shared: Int, stream: int, listed: int, extra: int,
    ) -> None:
        arguments = self._kernels.arguments(function, listed, extra)
        self._kernels.launch(function, (x, y, z), (width, height, depth), arguments, shared, stream)

    def cuLaunchCooperativeKernel(
        self, function: int, x: Int, y: Int, z: Int, width: Int, height: Int, depth: Int,
        shared: Int, stream: int, listed: int,
    ) -> None:
        grid, block = (x, y, z), (width, height, depth)
        self._kernels.cudaLaunchCooperativeKernel(function, grid, block, listed, shared, stream)
    # fmt: on

    def cuFuncGetAttribute(self, place: int, attribute: Int, function: int) -> None:
        shared, constant, local, threads, *others = self._kernels.attributes(function)
        values = (threads, shared, constant, local, *others)
        if not 0 <= attribute < len(values):
            raise Unsupported(f"a query of the function attribute {attribute}")
        store(place, values[attribute], ctypes.c_int)

    def cuOccupancyMaxPotentialBlockSize(
        self, grid_place: int, place: int, function: int, shared_for: int, shared: int, limit: Int
    ) -> None:
        static, _, _, most, *_ = self._kernels.attributes(function)
        most = min(most, limit or most)

        def blocks(threads: int) -> int:
            ask = ctypes.CFUNCTYPE(ctypes.c_size_t, ctypes.c_int)(shared_for)
            return card.blocks_per_multiprocessor(
                threads, static + (ask(threads) if ask else shared)
            )

        sizes = (most, *range((most - 1) // _WARP * _WARP, 0, -_WARP))
        best = max(sizes, key=lambda threads: threads * blocks(threads))
        store(grid_place, blocks(best) * card.MULTIPROCESSORS, ctypes.c_int)
        store(place, best, ctypes.c_int)

    def _load(self, place: int, ptx: str) -> None:
        store(place, self._modules.add(self._kernels.load(ptx.split(images.SEPARATOR))))


def _ptx_in(path: int) -> str:
    name = os.fsdecode(ctypes.string_at(path))
    try:
        return images.ptx_of(Path(name).read_bytes())
    except OSError as error:
        raise Refused(Error.FileNotFound, f"Cannot read {name}: {error.strerror}.") from None


def _clear_logs(n: int, options: int, values: int) -> None:
    for option, value in zip(read(f"{n}i", options), read(f"{n}Q", values), strict=True):
        if option in _LOGS and value:
            write("B", value, 0)

"""Fills a Trace from PyOpenCL's calls and event profiling, since CUPTI does not see OpenCL."""

import math
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any, NoReturn

import numpy as np

from grader.model.finding import Finding
from grader.model.trace import Allocate, AnyOperation, Copy, Dim3, Direction, Launch, Trace
from grader.vgpu.opencl import hooks
from grader.worker.locator import StudentFiles

NVIDIA_DRIVER = "libnvidia-opencl.so.1"


def _host_size(queue: Any, mem: Any, hostbuf: Any, *_: Any, region: Any = None, **__: Any) -> int:
    return int(memoryview(hostbuf).nbytes if region is None else math.prod(region))


def _device_size(
    queue: Any, src: Any, dst: Any, byte_count: Any = -1, region: Any = None, **_: Any
) -> int:
    if region is not None:
        return int(math.prod(region))
    return int(min(src.size, dst.size) if byte_count in (-1, None) else byte_count)


_COPIES: dict[str, tuple[Direction, Callable[..., int]]] = {
    "_enqueue_write_buffer": ("h2d", _host_size),
    "_enqueue_write_buffer_rect": ("h2d", _host_size),
    "_enqueue_read_buffer": ("d2h", _host_size),
    "_enqueue_read_buffer_rect": ("d2h", _host_size),
    "_enqueue_copy_buffer": ("d2d", _device_size),
    "_enqueue_copy_buffer_rect": ("d2d", _device_size),
    "_enqueue_fill_buffer": ("fill", lambda queue, mem, pattern, offset, size, *_: int(size)),
}


class NoDriver(RuntimeError):
    finding = Finding(
        code="unsupported",
        message="NVIDIA's OpenCL driver does not work here, so PyOpenCL cannot run on this GPU.",
        hint="This is a limit of the machine, not a mistake. The points are left unmeasured.",
    )


class OpenclRecorder:
    def __init__(self, files: StudentFiles, driver: str = NVIDIA_DRIVER) -> None:
        self.was_missed = False  # the program has asked for a device, and there is none
        self._files = files
        self._driver = driver
        self._with_lines = True
        self._operations: list[tuple[AnyOperation, Any]] = []  # each with its event, if any
        self._queues: dict[int, Any] = {}  # those that this call has given work
        self._unmaps: dict[int, Copy] = {}  # by the id of a map for writing
        self._unsent_bytes = 0

    def install(self) -> None:
        """In place of the program's first import of PyOpenCL."""
        self._cl = hooks.import_pyopencl()
        device = hooks.open_device(self._driver)
        if device is None or not self._works(device):
            hooks.replace("get_platforms", self._refuse)
            hooks.replace_constructor("Context", self._refuse)
            self._cl.choose_devices = self._refuse
            return
        self._follow_queues()
        self._follow_buffers()
        self._follow_maps()
        self._follow_launches()
        for name, (direction, size) in _COPIES.items():
            self._follow_copies(name, direction, size)

    @contextmanager
    def recording(self, trace: Trace, *, with_lines: bool) -> Iterator[None]:
        self._operations, self._with_lines = [], with_lines
        try:
            yield
        finally:
            if self._operations:
                with suppress(self._cl.Error):  # after a failed kernel, there are no times
                    self.wait()
                    self._read_times()
                trace.operations += [operation for operation, _ in self._operations]
            self._operations, self._queues = [], {}

    def wait(self) -> None:
        """For every queue that has been given work."""
        for queue in self._queues.values():
            queue.finish()

    def _read_times(self) -> None:
        timed = [(operation, event.profile) for operation, event in self._operations if event]
        origin = min((p.queued - round(op.duration_ms * 1e6) for op, p in timed), default=0)
        for operation, profile in timed:
            if lead := operation.duration_ms:  # it took place while this event was enqueued
                operation.end_ms = (profile.queued - origin) / 1e6
                operation.start_ms = operation.end_ms - lead
            else:
                operation.start_ms = (profile.start - origin) / 1e6
                operation.end_ms = (profile.end - origin) / 1e6

    def _note(self, operation: AnyOperation, event: Any = None) -> None:
        if self._with_lines:
            operation.where = self._files.here()
        if event is not None:
            # Our own handle: the program's waits when it is dropped, and must stay free to.
            event = self._cl.Event.from_int_ptr(event.int_ptr)
            queue = event.command_queue
            self._queues[queue.int_ptr] = queue
        self._operations.append((operation, event))

    def _follow_queues(self) -> None:
        create = hooks.constructor("CommandQueue")
        profiling = self._cl.command_queue_properties.PROFILING_ENABLE

        def create_timed(queue: Any, context: Any, device: Any = None, properties: Any = 0) -> None:
            create(queue, context, device, (properties or 0) | profiling)

        hooks.replace_constructor("CommandQueue", create_timed)

    def _follow_buffers(self) -> None:
        create, flags = hooks.constructor("Buffer"), self._cl.mem_flags

        def create_noted(buffer: Any, *arguments: Any, **options: Any) -> None:
            create(buffer, *arguments, **options)
            is_host_side = self._is_host_side(buffer)
            self._note(Allocate(nbytes=buffer.size, memory="mapped" if is_host_side else "device"))
            if buffer.flags & (flags.USE_HOST_PTR | flags.COPY_HOST_PTR):
                if is_host_side:
                    self._unsent_bytes += buffer.size
                else:
                    self._note(Copy(direction="h2d", nbytes=buffer.size))

        hooks.replace_constructor("Buffer", create_noted)

    def _follow_maps(self) -> None:
        map_buffer, unmap = hooks.original("enqueue_map_buffer"), self._cl.MemoryMap.release

        def map_noted(queue: Any, buf: Any, flags: int, *arguments: Any, **options: Any) -> Any:
            array, event = map_buffer(queue, buf, flags, *arguments, **options)
            sizes = {"nbytes": array.nbytes, "by_driver": self._is_host_side(buf)}
            self._note(Copy(direction="d2h", **sizes), event)
            self._unmaps.pop(id(array.base), None)
            if flags != self._cl.map_flags.READ:
                self._unmaps[id(array.base)] = Copy(direction="h2d", **sizes)
            return array, event

        def unmap_noted(memory_map: Any, *arguments: Any, **options: Any) -> Any:
            event = unmap(memory_map, *arguments, **options)
            if copy := self._unmaps.pop(id(memory_map), None):
                self._note(copy, event)
            return event

        hooks.replace("enqueue_map_buffer", map_noted)
        self._cl.MemoryMap.release = unmap_noted

    def _follow_launches(self) -> None:
        enqueue = hooks.original("enqueue_nd_range_kernel")

        def enqueue_noted(
            queue: Any,
            kernel: Any,
            global_work_size: Any,
            local_work_size: Any,
            global_work_offset: Any = None,
            wait_for: Any = None,
            g_times_l: bool = False,
            allow_empty_ndrange: bool = False,
        ) -> Any:
            sizes = global_work_size, local_work_size, global_work_offset
            began = time.perf_counter()
            event = enqueue(queue, kernel, *sizes, wait_for, g_times_l, allow_empty_ndrange)
            if self._unsent_bytes:  # the driver has just sent them, with no event
                ms = (time.perf_counter() - began) * 1e3
                sent = Copy(direction="h2d", nbytes=self._unsent_bytes, by_driver=True, end_ms=ms)
                self._note(sent, event)
                self._unsent_bytes = 0
            block = _dim3(() if local_work_size is None else local_work_size)
            grid = _dim3(global_work_size)
            if not g_times_l:
                grid = _dim3(items // size for items, size in zip(grid, block, strict=True))
            if all(grid):
                launch = Launch(name=kernel.function_name, grid=grid, block=block)
                launch.by_library = hooks.is_library_at_work()
                self._note(launch, event)
            return event

        hooks.replace("enqueue_nd_range_kernel", enqueue_noted)

    def _follow_copies(self, name: str, direction: Direction, size: Callable[..., int]) -> None:
        enqueue = hooks.original(name)

        def enqueue_noted(*arguments: Any, **options: Any) -> Any:
            event = enqueue(*arguments, **options)
            self._note(Copy(direction=direction, nbytes=size(*arguments, **options)), event)
            return event

        hooks.replace(name, enqueue_noted)

    def _is_host_side(self, buffer: Any) -> bool:
        flags = self._cl.mem_flags
        return bool(buffer.flags & (flags.USE_HOST_PTR | flags.ALLOC_HOST_PTR))

    def _works(self, device: Any) -> bool:
        """A broken driver must fail here, where no student can be blamed."""
        cl, cell = self._cl, np.array([41], np.int32)
        try:
            context = cl.Context([device])
            queue = cl.CommandQueue(context)
            buffer = cl.Buffer(context, cl.mem_flags.COPY_HOST_PTR, hostbuf=cell)
            program = cl.Program(context, "__kernel void probe(__global int *x) { *x += 1; }")
            program.build().probe(queue, (1,), None, buffer)
            cl.enqueue_copy(queue, cell, buffer)
        except cl.Error:
            return False
        return bool(cell[0] == 42)

    def _refuse(self, *arguments: object, **options: object) -> NoReturn:
        self.was_missed = True
        raise NoDriver(NoDriver.finding.message)


def _dim3(sizes: Any) -> Dim3:
    x, y, z, *_ = (*map(int, sizes), 1, 1, 1)
    return x, y, z

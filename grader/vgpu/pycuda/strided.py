"""Copies and fills of cells with gaps between them, each as the one operation that it is."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from grader.model.finding import Finding
from grader.vgpu.cupy import pointers
from grader.vgpu.cupy.session import session
from grader.vgpu.driver.memory import Allocation
from grader.vgpu.driver.ordering import NO_WORDS
from grader.vgpu.driver.timeline import Step
from grader.vgpu.errors import DeviceError


class Window(NamedTuple):
    allocation: Allocation
    cells: NDArray[Any]  # a view into its data


def window(pointer: int, shape: Any, dtype: Any, strides: Any = None) -> Window:
    if place := pointers.locate(pointer):
        try:
            return Window(place[0], np.ndarray(shape, dtype, place[0].data.data, place[1], strides))
        except (TypeError, ValueError):
            pass
    message = "This reaches outside its device memory, or uses memory that has been freed."
    raise DeviceError(Finding(code="out-of-bounds", message=message))


def copy(target: Window | NDArray[Any], source: Window | NDArray[Any], stream: int) -> Step:
    """One of the two may be on the host. The cells travel through a block with no gaps."""
    gpu = session.gpu
    with _staged(source.cells if isinstance(source, Window) else source) as stage:
        address, flat = stage.allocation.address, stage.allocation.data
        if not isinstance(source, Window):
            host = np.ascontiguousarray(source).reshape(-1).view(np.uint8)
            step = gpu.upload(address, host, stream, waits=False)
        else:
            _move(stage, source)
            if isinstance(target, Window):
                step = gpu.copy(address, address, flat.size, stream)
            else:
                host = np.empty_like(flat)
                step = gpu.download(host, address, stream, waits=False)
                target[...] = host.view(target.dtype).reshape(target.shape)
            _note(source, step, is_written=False)
        if isinstance(target, Window):
            _move(target, stage)
            _note(target, step, is_written=True)
    return step


def fill(target: Window, value: Any, stream: int) -> None:
    with _staged(target.cells) as stage:
        step = session.gpu.fill(stage.allocation.address, 0, stage.cells.nbytes, stream)
        stage.cells[...] = value
        _move(target, stage)
    _note(target, step, is_written=True)


@contextmanager
def _staged(like: NDArray[Any]) -> Iterator[Window]:
    """It is our need and not the program's, so the trace does not show it."""
    stage = session.gpu.memory.allocate(like.nbytes, "device")
    try:
        yield Window(stage, np.ndarray(like.shape, like.dtype, stage.data.data))
    finally:
        session.gpu.free(stage)


def _move(target: Window, source: Window) -> None:
    for allocation, _ in (target, source):
        session.gpu.ordering.take_host_writes(allocation)
    target.cells[...] = source.cells
    target.allocation.marks_of(target.cells)[...] = source.allocation.marks_of(source.cells)


def _note(used: Window, step: Step, *, is_written: bool) -> None:
    if session.gpu.ordering.watches(used.allocation, step.stream):
        words = used.allocation.words_of(used.cells)
        written, read = (words, NO_WORDS) if is_written else (NO_WORDS, words)
        session.gpu.ordering.note(used.allocation, step, written, read)

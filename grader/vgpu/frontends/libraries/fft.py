"""cuFFT. Like it, no transform here is normalised."""

import ctypes
import itertools
import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from grader.vgpu.frontends.cudart.calls import Int, store
from grader.vgpu.frontends.libraries.operations import Array, Failed, Operations

_INVALID_PLAN, _INVALID_VALUE, _INVALID_SIZE = 1, 4, 8
_KINDS = {0x2A: "R2C", 0x2C: "C2R", 0x29: "C2C", 0x6A: "D2Z", 0x6C: "Z2D", 0x69: "Z2Z"}
_DTYPES = {"R": "f4", "C": "c8", "D": "f8", "Z": "c16"}
_FORWARD, _INVERSE = -1, 1


class _Layout(NamedTuple):
    """Of the input or the output, in cells."""

    sizes: list[int]
    stride: int
    distance: int


@dataclass
class _Plan:
    kind: str
    sizes: list[int]
    batch: int
    layouts: list[_Layout] | None = None
    stream: int = 0


class Fft:
    """Methods have cuFFT's names."""

    INVALID_VALUE = _INVALID_VALUE

    def __init__(self, operations: Operations) -> None:
        self._operations = operations
        self._plans: dict[int, _Plan] = {}
        self._numbers = itertools.count(1)

    def method(self, name: str) -> Callable[..., Any] | None:
        if (kind := name.removeprefix("cufftExec")) not in _KINDS.values():
            return getattr(self, name, None)

        def execute(plan: Int, source: int, target: int, direction: Int) -> None:
            self._execute(kind, self._plan(plan), source, target, direction)

        return execute

    def cufftPlan1d(self, place: int, n: Int, kind: Int, batch: Int) -> None:
        self._add(place, kind, [n], batch)

    def cufftPlan2d(self, place: int, nx: Int, ny: Int, kind: Int) -> None:
        self._add(place, kind, [nx, ny], 1)

    def cufftPlan3d(self, place: int, nx: Int, ny: Int, nz: Int, kind: Int) -> None:
        self._add(place, kind, [nx, ny, nz], 1)

    # fmt: off
    def cufftPlanMany(
        self, place: int, rank: Int, sizes: int, inembed: int, istride: Int, idist: Int,
        onembed: int, ostride: Int, odist: Int, kind: Int, batch: Int,
    ) -> None:
        def listed(pointer: int) -> list[int]:
            return list(map(int, self._operations.pointers.on_host(pointer, 4 * rank).view("i4")))

        if not 1 <= rank <= 3:
            raise Failed(_INVALID_SIZE, "The rank must be 1, 2 or 3.")
        plan = self._add(place, kind, listed(sizes), batch)
        if inembed and onembed:
            plan.layouts = [
                _Layout(listed(inembed), istride, idist), _Layout(listed(onembed), ostride, odist)
            ]
    # fmt: on

    def cufftSetStream(self, plan: Int, stream: int) -> None:
        self._plan(plan).stream = stream

    def cufftDestroy(self, plan: Int) -> None:
        self._plan(plan)
        del self._plans[plan]

    def _add(self, place: int, kind: int, sizes: list[int], batch: int) -> _Plan:
        if kind not in _KINDS:
            raise Failed(_INVALID_VALUE, "That is no type of transform.")
        if min(*sizes, batch) < 1:
            raise Failed(_INVALID_SIZE, "Each size, and the batch, must be at least 1.")
        store(place, number := next(self._numbers), ctypes.c_int)
        self._plans[number] = _Plan(_KINDS[kind], sizes, batch)
        return self._plans[number]

    def _plan(self, number: int) -> _Plan:
        if number not in self._plans:
            raise Failed(_INVALID_PLAN, "The plan has not been made, or has been destroyed.")
        return self._plans[number]

    def _execute(self, kind: str, plan: _Plan, source: int, target: int, direction: int) -> None:
        if kind != plan.kind:
            raise Failed(_INVALID_PLAN, f"The plan was made for CUFFT_{plan.kind}.")
        transform: Callable[..., Any] = np.fft.rfftn if kind[0] in "RD" else np.fft.irfftn
        if kind[0] == kind[2]:
            if direction not in (_FORWARD, _INVERSE):
                raise Failed(_INVALID_VALUE, "The direction is CUFFT_FORWARD or CUFFT_INVERSE.")
            transform = np.fft.fftn if direction == _FORWARD else np.fft.ifftn
        norm = "forward" if transform in (np.fft.ifftn, np.fft.irfftn) else "backward"
        axes, cells = range(1, len(plan.sizes) + 1), math.prod(plan.sizes)
        before, after = (
            self._array(plan, side, pointer, is_in_place=source == target)
            for side, pointer in enumerate((source, target))
        )
        self._operations.run(
            f"cufftExec{kind}",
            plan.stream,
            lambda values: transform(values, plan.sizes, axes, norm),
            [before],
            after,
            plan.batch * cells * cells.bit_length(),
        )

    def _array(self, plan: _Plan, side: int, pointer: int, *, is_in_place: bool) -> Array:
        letter, (*outer, last) = plan.kind[2 * side], plan.sizes
        half, is_real = last // 2 + 1, letter in "RD"
        shape = [*outer, last if is_real or plan.kind[0] == plan.kind[2] else half]
        stored = [*outer, 2 * half] if is_real and is_in_place else shape
        layout = plan.layouts[side] if plan.layouts else _Layout(stored, 1, math.prod(stored))
        steps = [layout.stride * math.prod(layout.sizes[n + 1 :]) for n in range(len(shape))]
        name, dtype = ("the input", "the output")[side], _DTYPES[letter]
        shape, steps = [plan.batch, *shape], [layout.distance, *steps]
        return self._operations.array(name, pointer, dtype, shape, steps)

"""Which cells of a tile each lane of a warp holds, on cards of compute capability 8.0 and later.

PTX's manual gives the layouts of `mma` and `ldmatrix`. It leaves those of `wmma` open, but a card
makes `wmma` out of `mma`, and programs do rely on that.
"""

import re
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from grader.vgpu.execution.ptx.syntax import Instruction

CELL_BITS = {"f16": 16, "bf16": 16, "tf32": 32, "f32": 32, "f64": 64, "s8": 8, "u8": 8, "s32": 32}

Role = Literal["a", "b", "c"]


class Shape(NamedTuple):
    """Of D = A B + C, where A has m rows and k columns, and B has k rows and n columns."""

    m: int
    n: int
    k: int

    @classmethod
    def of(cls, op: Instruction) -> "Shape":
        (found,) = filter(None, (re.fullmatch(r"m(\d+)n(\d+)k(\d+)", m) for m in op.modifiers))
        return cls(*map(int, found.groups()))


class Fragment(NamedTuple):
    role: Role
    shape: Shape
    type: str

    @property
    def bits(self) -> int:
        return CELL_BITS[self.type]

    @property
    def size(self) -> tuple[int, int]:
        m, n, k = self.shape
        return {"a": (m, k), "b": (k, n), "c": (m, n)}[self.role]

    def cells(self) -> NDArray[np.int64]:
        """By register, lane and place in the register: a cell's number, counted row by row.

        A tile is cut into patches. In each, four lanes share one of 8 lines, and a lane has `run`
        neighbouring cells of it. A line is a row, or in B a column.
        """
        in_register = max(32 // self.bits, 1)
        run = 2 if self.role == "c" else in_register
        # A card computes a wide tile as the transpose of a tall one.
        is_wide = self.shape.n > 2 * self.shape.m
        has_columns = self.role == "b" or (self.role == "c" and is_wide)
        numbers = np.arange(np.prod(self.size)).reshape(self.size)
        lines = numbers.T if has_columns else numbers
        # The patches of 16 lines alternate, except in the right-hand factor.
        is_right = self.role == ("a" if is_wide else "b")
        pair = 1 if is_right else min(len(lines) // 8, 2)
        cut = lines.reshape(-1, pair, 8, lines.shape[1] // (4 * run), 4, run)
        patches = cut.transpose(0, 3, 1, 2, 4, 5).reshape(-1, 32, run // in_register, in_register)
        return patches.transpose(0, 2, 1, 3).reshape(-1, 32, in_register)


def cells_of_squares(count: int, *, is_transposed: bool) -> NDArray[np.int64]:
    """Likewise for `ldmatrix`, where each register holds a square of 8 by 8 cells."""
    squares = np.arange(64 * count).reshape(count, 8, 8)
    return (squares.transpose(0, 2, 1) if is_transposed else squares).reshape(count, 32, 2)

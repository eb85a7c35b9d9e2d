"""Writes a function for each form of a tensor-core instruction. It does a whole warp's work.

Its arguments are the warp's rows (fragment_rows.py) and a %Step of runtime/tiles.ll. Cells move
between registers and tiles by one shuffle of a long vector.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import reduce
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from grader.vgpu.execution.lowering.emitter import Emitter
from grader.vgpu.execution.lowering.fragment_rows import TAINT_BYTES
from grader.vgpu.execution.ptx.fragments import Fragment, Shape
from grader.vgpu.execution.runtime.layout import STEP_REGISTERS

STEP = f"{{ptr, i64, i64, [{STEP_REGISTERS} x i32]}}"
_SUFFIXES = {"float": "f32", "double": "f64"}
_TF32_BITS = -1 << 13


class Vector(NamedTuple):
    name: str
    length: int
    cell: str

    @property
    def type(self) -> str:
        return f"<{self.length} x {self.cell}>"

    def __str__(self) -> str:
        return f"{self.type} {self.name}"


class Held(NamedTuple):
    """A tile in registers."""

    first: int  # its first register's place in the step's list
    cells: NDArray[np.int64]  # as `Fragment.cells`. Later registers may repeat earlier ones
    bits: int


class Lines(NamedTuple):
    """A tile in memory."""

    lines: int
    nbytes: int  # of one
    has_stride: bool  # or else each lane gives the address of one


class TileFunctions:
    def __init__(self, out: Emitter) -> None:
        self._out = out

    def load(self, name: str, held: Held, lines: Lines) -> None:
        out, cells = self._out, int(held.cells.max()) + 1
        with self._function(name):
            is_tainted = out.call("i1", "load_tile", *self._tile(held, lines))
            self._put_values(held, self._read("@tile_bits", cells, f"i{held.bits}"))
            self._clear_taints(held)
            with out.when(is_tainted, is_rare=True):
                self._put_taints(held, self._read("@tile_marks", cells, "i8"))

    def store(self, name: str, held: Held, lines: Lines) -> None:
        with self._function(name):
            self._write(self._values(held), "@tile_bits")
            self._write(self._used(self._taints(held)), "@tile_marks")
            self._out.call("void", "store_tile", *self._tile(held, lines))

    def multiply(self, name: str, parts: list[tuple[Fragment, Held]], *, saturates: bool) -> None:
        """The parts are D, A, B and C. A card leaves the order and rounding of its sums open."""
        out, ((result, target), *sources) = self._out, parts
        with self._function(name):
            a, b, c = (self._numbers(self._values(held), part.type) for part, held in sources)
            start = c if result.type == "f64" else a._replace(name="zeroinitializer")
            start = start._replace(length=c.length)
            total = self._product(result.shape, a, b, start, lambda *abc: self._call("fma", *abc))
            if result.type == "s32":
                total = self._cast("fptosi", total, "i32")
                total = self._call("sadd.sat", total, c) if saturates else self._op("add", total, c)
            elif result.type != "f64":
                total = self._op("fadd", total, c)
                total = self._cast("fptrunc", total, "half") if result.type == "f16" else total
            self._put_values(target, self._cast("bitcast", total, f"i{result.bits}"))
            self._clear_taints(target)
            rows = [row for _, held in sources for row in self._rows(held, 0, "i32")]
            highest = self._highest(reduce(lambda x, y: self._op("or", x, y), rows))
            with out.when(out.binary("icmp ne", "u32", highest, 0), is_rare=True):
                a, b, c = (self._taints(held) for _, held in sources)
                taints = self._product(result.shape, a, b, c, self._highest_of_three)
                self._put_taints(target, self._used(taints))

    @contextmanager
    def _function(self, name: str) -> Iterator[None]:
        out = self._out
        before, out.lines = out.lines, []
        yield
        allocas = [line for line in out.lines if " = alloca " in line]
        body = [*allocas, *(line for line in out.lines if line not in allocas), "ret void", "}"]
        head = f"define internal void @{name}(ptr %rows, ptr %step) nounwind {{"
        out.declarations.add("\n".join([head, *body]))
        out.lines = before

    def _tile(self, held: Held, lines: Lines) -> list[tuple[str, object]]:
        sizes = [("i64", size) for size in (lines.lines, lines.nbytes, held.bits // 8)]
        return [("ptr", "%rows"), ("ptr", "%step"), *sizes, ("i1", int(lines.has_stride))]

    def _product(
        self, shape: Shape, a: Vector, b: Vector, c: Vector, step: Callable[..., Vector]
    ) -> Vector:
        out, (m, n, k), loop = self._out, shape, self._out.fresh()
        left, total = (out.value(f"alloca {whole.type}, align 64") for whole in (a, c))
        self._write(a, left)
        self._write(c, total)
        rows = [self._pick(b, np.arange(n) + n * row) for row in range(k)]
        out.lines += [f"br label %{loop}.start", f"{loop}.start:", f"br label %{loop}", f"{loop}:"]
        row = out.value(f"phi i64 [0, %{loop}.start], [%{loop}.next, %{loop}]")
        place = out.value(f"getelementptr [{n} x {c.cell}], ptr {total}, i64 {row}")
        sums = self._read(place, n, c.cell)
        for column, factors in enumerate(rows):
            cell = out.value(f"getelementptr [{k} x {a.cell}], ptr {left}, i64 {row}, i64 {column}")
            sums = step(self._pick(self._read(cell, 1, a.cell), [0] * n), factors, sums)
        self._write(sums, place)
        out.emit(f"%{loop}.next = add i64 {row}, 1")
        has_more = out.binary("icmp ult", "u64", f"%{loop}.next", m)
        out.lines += [f"br i1 {has_more}, label %{loop}, label %{loop}.end", f"{loop}.end:"]
        return self._read(total, c.length, c.cell)

    def _highest_of_three(self, a: Vector, b: Vector, c: Vector) -> Vector:
        return self._call("umax", self._call("umax", a, b), c)

    def _numbers(self, bits: Vector, type_: str) -> Vector:
        """Sums of bytes' products are exact as floats too."""
        if type_ in ("s8", "u8"):
            return self._cast(f"{type_[0]}itofp", bits, "float")
        if type_ == "f16":
            return self._cast("fpext", self._cast("bitcast", bits, "half"), "float")
        if type_ == "bf16":
            bits = self._cast("zext", bits, "i32")
            bits = self._op("shl", bits, bits._replace(name="splat (i32 16)"))
        if type_ == "tf32":
            bits = self._op("and", bits, bits._replace(name=f"splat (i32 {_TF32_BITS})"))
        return self._cast("bitcast", bits, {"s32": "i32", "f64": "double"}.get(type_, "float"))

    def _used(self, taints: Vector) -> Vector:
        """As `Emitter.taint_of`: a variable with no value gets the mark of this line."""
        out = self._out
        place = out.value(f"alloca {taints.type}, align 64")
        self._write(taints, place)
        out.call("void", "mark_variables", ("ptr", "%step"), ("ptr", place), ("i64", taints.length))
        return self._read(place, taints.length, "i8")

    def _values(self, held: Held) -> Vector:
        joined = self._joined(self._rows(held, TAINT_BYTES, f"i{max(held.bits, 32)}"))
        length = joined.length * held.cells.shape[2]
        return self._pick(self._cast("bitcast", joined, f"i{held.bits}", length), _homes(held))

    def _taints(self, held: Held) -> Vector:
        joined = self._cast("trunc", self._joined(self._rows(held, 0, "i32")), "i8")
        return self._pick(joined, _homes(held) // held.cells.shape[2])

    def _put_values(self, held: Held, tile: Vector) -> None:
        for number, cells in enumerate(held.cells, held.first):
            self._write(self._pick(tile, cells), self._row(number, TAINT_BYTES))

    def _clear_taints(self, held: Held) -> None:
        for number in range(held.first, held.first + len(held.cells)):
            self._write(Vector("zeroinitializer", 32, "i32"), self._row(number, 0))

    def _put_taints(self, held: Held, tile: Vector) -> None:
        """As in a load, one set part of a register is enough."""
        for number, cells in enumerate(held.cells, held.first):
            parts = (self._pick(tile, part) for part in cells.T)
            least = reduce(lambda x, y: self._call("umin", x, y), parts)
            self._write(self._cast("zext", least, "i32"), self._row(number, 0))

    def _rows(self, held: Held, offset: int, cell: str) -> list[Vector]:
        distinct = (int(held.cells.max()) + 1) // held.cells[0].size
        return [self._read(self._row(held.first + n, offset), 32, cell) for n in range(distinct)]

    def _row(self, number: int, offset: int) -> str:
        out = self._out
        listed = out.value(f"getelementptr {STEP}, ptr %step, i64 0, i32 3, i64 {number}")
        start = out.binary("add", "u32", out.value(f"load i32, ptr {listed}"), offset)
        return out.value(f"getelementptr i8, ptr %rows, i32 {start}")

    def _joined(self, parts: list[Vector]) -> Vector:
        if len(parts) == 1:
            return parts[0]
        low, high = self._joined(parts[: len(parts) // 2]), self._joined(parts[len(parts) // 2 :])
        return self._pick(low, np.arange(2 * low.length), high.name)

    def _pick(self, vector: Vector, places: ArrayLike, more: str = "poison") -> Vector:
        chosen = np.ravel(places)
        mask = f"<{chosen.size} x i32> <{', '.join(f'i32 {place}' for place in chosen)}>"
        name = self._out.value(f"shufflevector {vector}, {vector.type} {more}, {mask}")
        return Vector(name, chosen.size, vector.cell)

    def _read(self, place: str, length: int, cell: str) -> Vector:
        self._declare(place)
        return Vector(
            self._out.value(f"load <{length} x {cell}>, ptr {place}, align 1"), length, cell
        )

    def _write(self, vector: Vector, place: str) -> None:
        self._declare(place)
        self._out.emit(f"store {vector}, ptr {place}, align 1")

    def _declare(self, place: str) -> None:
        if place[0] == "@":
            self._out.declarations.add(f"{place} = external global i64")

    def _cast(self, operation: str, vector: Vector, cell: str, length: int = 0) -> Vector:
        new = Vector("", length or vector.length, cell)
        return new._replace(name=self._out.value(f"{operation} {vector} to {new.type}"))

    def _op(self, operation: str, left: Vector, right: Vector) -> Vector:
        return left._replace(name=self._out.value(f"{operation} {left}, {right.name}"))

    def _call(self, intrinsic: str, *vectors: Vector) -> Vector:
        first = vectors[0]
        name = f"llvm.{intrinsic}.v{first.length}{_SUFFIXES.get(first.cell, first.cell)}"
        arguments = ((vector.type, vector.name) for vector in vectors)
        return first._replace(name=self._out.call(first.type, name, *arguments))

    def _highest(self, row: Vector) -> str:
        return self._out.call("i32", "llvm.vector.reduce.umax.v32i32", (row.type, row.name))


def _homes(held: Held) -> NDArray[np.intp]:
    """By cell, where the registers hold it first."""
    return np.unique(held.cells, return_index=True)[1]

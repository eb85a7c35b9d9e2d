"""Works out how to call a function or a kernel, by running the solution on the virtual GPU.

Each whole-number parameter is taken for a size. An array's extent is the smallest formula of those
sizes with which no access leaves it, and it must fit tightly. A guess counts only if the solution
then runs with no finding at other sizes too, and for a kernel, gives the same on another grid.
"""

import bisect
import itertools
import math
import re
import zlib
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from grader.authoring.importing.draft import STOPS, cause_of, first_error
from grader.authoring.importing.entries import Entry
from grader.checks.assertions.method import assert_computed_on_device
from grader.checks.calling.run import Run
from grader.checks.calling.submission_fixture import SubmissionFixture
from grader.model import c_types, extents
from grader.model.codes import Code
from grader.model.extents import RETURNED
from grader.model.finding import Finding
from grader.model.interface import Parameter

Arrays = dict[str, NDArray[Any]]  # by parameter; a number has no axis

BYTES_A_STORE = 64  # of the answer: several times what the widest store writes

_PROBE = (37, 23, 11, 5)  # few formulas of these are equal
# The sizes of each case, by the most sizes that an extent multiplies.
_CASES = {
    1: {"small": (7, 5, 3, 2), "medium": (1000, 37, 11, 5), "large": (5003, 61, 19, 7)},
    2: {"small": (7, 5, 3, 2), "medium": (64, 32, 16, 4), "large": (130, 67, 45, 9)},
    3: {"small": (7, 5, 3, 2), "medium": (32, 16, 8, 4), "large": (41, 35, 19, 7)},
}
_TOTAL = re.compile(r"out|res|sum|hist|bin|count|total|loss|dst|dest", re.IGNORECASE)
_THREADS = {1: 256, 2: 16, 3: 8}  # along each axis of a block, by their number


class Unknown(Exception):
    """Nothing safe can be said. The message says why, as a clause."""

    def __init__(self, reason: str, finding: Finding | None = None) -> None:
        super().__init__(reason)
        self.finding = finding


class Case(NamedTuple):
    before: Arrays
    after: Arrays  # with the return value
    launch: tuple[tuple[int, ...], tuple[int, ...]] | None
    run: Run


@dataclass
class Inference:
    entry: Entry
    solution: SubmissionFixture
    is_tame: bool  # whether numbers are positive, and whole ones small enough to be indices
    extents: dict[str, str] = field(default_factory=dict)
    outputs: list[str] = field(default_factory=list)  # in the order of the parameters
    unread: set[str] = field(default_factory=set)  # outputs whose first content makes no difference
    zeroed: set[str] = field(default_factory=set)
    cases: dict[str, Case] = field(default_factory=dict)
    is_on_device: bool = False  # whether its answer comes from its kernels

    @property
    def parameters(self) -> list[Parameter]:
        return self.entry.interface.parameters if self.entry.interface else []

    @property
    def sizes(self) -> list[str]:
        numbers = (each for each in self.parameters if not each.is_pointer and not each.can_change)
        return [each.name for each in numbers if self._dtype(each).str[1] in "iu"]

    def infer(self) -> "Inference":
        if not 1 <= len(self.sizes) <= len(_PROBE):
            raise Unknown(f"it has {len(self.sizes)} parameters that could be sizes")
        probe = dict(zip(self.sizes, _PROBE, strict=False))
        self._find_extents(probe)
        self._find_outputs(probe)
        degree = max(len(re.findall(r"\*\s*[^\W\d]", "*" + each)) for each in self.extents.values())
        for name, values in _CASES[min(max(degree, 1), 3)].items():
            sizes = dict(zip(self.sizes, values, strict=False))
            self.cases[name] = self._call(sizes, self._inputs(sizes, name))
        self._require_meaning(sizes, self.cases["large"])
        with suppress(*STOPS):
            for case in self.cases.values():
                stores = case.after[self.outputs[0]].nbytes // BYTES_A_STORE or 1
                assert_computed_on_device(case.run, accesses=lambda *_, stores=stores: stores)
            self.is_on_device = True
        return self

    def _find_extents(self, probe: dict[str, int]) -> None:
        formulas: dict[int, str] = {}
        for formula in _formulas(self.sizes):
            formulas.setdefault(extents.value_of(formula, probe), formula)
        values = sorted(formulas)
        arrays = [each.name for each in self.parameters if each.is_pointer]
        if not arrays:
            raise Unknown("it has no array")
        self.extents = dict.fromkeys(arrays, formulas[values[-1]])
        self._call(probe, self._inputs(probe))
        for name in arrays:

            def fits(cells: int, name: str = name) -> bool:
                self.extents[name] = str(cells)
                try:
                    return bool(self._call(probe, self._inputs(probe)))
                except Unknown:
                    return False

            cells = values[bisect.bisect_left(values[:-1], True, key=fits)]
            if cells > 2 and fits(cells - 2):  # an exclusive scan never reads its last cell
                raise Unknown(f"the length of {name} is no plain formula of its sizes")
            self.extents[name] = formulas[cells]

    def _find_outputs(self, probe: dict[str, int]) -> None:
        first = self._call(probe, self._inputs(probe))
        changed = (
            n
            for n, cells in first.after.items()
            if not np.array_equal(cells, first.before.get(n, []))
        )
        self.outputs = list(changed)
        for name in (name for name in self.outputs if name != RETURNED):
            other = first.before | {name: np.zeros_like(first.before[name])}
            after = self._call(probe, other).after
            if all(np.array_equal(after[each], first.after[each]) for each in self.outputs):
                self.unread.add(name)
            elif _TOTAL.search(name) and len(self.extents) > 1 and "in" not in name.lower()[:2]:
                self.zeroed.add(name)  # so that a solution may clear it, or rely on the zeros
        for name, extent in self.extents.items():
            if extent == "1" and name not in self.outputs:
                raise Unknown(f"the solution hardly uses {name}")

    def _require_meaning(self, sizes: dict[str, int], case: Case) -> None:
        if not any(case.after[name].any() for name in self.outputs):
            raise Unknown("on random inputs its answer is only zeros")
        if not all(
            np.isfinite(c.after[name]).all() for c in self.cases.values() for name in self.outputs
        ):
            raise Unknown("on random inputs its answer is not finite")
        for name in self.outputs if self.entry.is_kernel else ():
            other = self._call(sizes, case.before, is_other_grid=True).after[name]
            slack = 1e-4 * np.abs(other).mean() if other.dtype.kind == "f" else 0
            if not np.allclose(other, case.after[name], 1e-4 if slack else 0, slack):
                raise Unknown("its answer depends on the grid")

    def _dtype(self, parameter: Parameter) -> np.dtype[Any]:
        return c_types.dtype_of(parameter.type, {})

    def _inputs(self, sizes: dict[str, int], case: str = "") -> Arrays:
        values = {}
        for parameter in self.parameters:
            name, dtype = parameter.name, self._dtype(parameter)
            rng = np.random.default_rng(zlib.crc32(f"{self.entry.name} {name} {case}".encode()))
            length = (extents.value_of(self.extents[name], sizes),) if parameter.is_pointer else ()
            shape, kind = length + dtype.shape, dtype.base.kind
            if name in sizes or name in self.zeroed | self.unread:
                cells: Any = np.full(shape, sizes.get(name, 0))
            elif kind == "f":
                cells = rng.uniform(0.25 if self.is_tame or not length else -1, 2, shape)
            else:
                most = 2 if kind == "b" else min(sizes.values()) if self.is_tame else 100
                cells = rng.integers(not length, most, shape)
            values[name] = np.asarray(cells, dtype.base)
        return values

    def _launch(
        self, sizes: dict[str, int], values: Arrays, is_other: bool
    ) -> tuple[tuple[int, ...], tuple[int, ...]]:
        """A square grid covers the problem, whichever size goes along which axis."""
        used = re.findall(r"(?:threadIdx|blockIdx)\.([xyz])|_id\((\d)\)", self.entry.code)
        axes = max(("xyz".index(axis) if axis else int(n) for axis, n in used), default=0) + 1
        named = self.entry.block_sizes
        if len(named) > 1 or "extern" in self.entry.code or axes > 3:
            raise Unknown("the size of its blocks or of its shared memory is not plain")
        threads = named[0] if named else _THREADS[axes] // (1 + is_other)
        span = max(len(values[name]) for name in self.extents) if axes == 1 else 0
        blocks = math.ceil(max(span, *sizes.values()) / threads)
        return (blocks * (1 + is_other) + is_other,) * axes, (threads,) * axes

    def _call(self, sizes: dict[str, int], values: Arrays, *, is_other_grid: bool = False) -> Case:
        launch = self._launch(sizes, values, is_other_grid) if self.entry.is_kernel else None
        callee = (
            self.solution.kernel(self.entry.name)[launch]
            if launch
            else getattr(self.solution, self.entry.name)
        )
        try:
            run = callee(*(cells.copy()[()] for cells in values.values()))
            finding = first_error(run.findings)
        except STOPS as error:
            finding = cause_of(error)
        if finding:
            is_ours = finding.code not in (Code.COMPILE_ERROR, Code.MISSING_FUNCTION)
            reason = f"on the inputs that were tried, the solution gets {finding.code}"
            raise Unknown(
                reason + (f" at line {finding.line}" if finding.line else ""),
                None if is_ours else finding,
            )
        types = {name: cells.dtype for name, cells in values.items()}
        if self.entry.interface and self.entry.interface.result != "void":
            types[RETURNED] = c_types.dtype_of(self.entry.interface.result, {}).base
        # A lone number comes back as Python's, which would hide its precision.
        after = {n: np.asarray(x, types[n]) for n, x in zip(types, run.value, strict=True)}
        return Case(values, after, launch, run)


def _formulas(sizes: list[str]) -> Iterator[str]:
    """The plainest first."""
    yield "1"
    yield from sizes
    pairs = [f"{a} * {b}" for a, b in itertools.combinations(sizes, 2)]
    yield from pairs
    yield from (f"{name} * {name}" for name in sizes)
    yield from (" * ".join(three) for three in itertools.combinations(sizes, 3))
    yield from (f"{name} + 1" for name in sizes)
    yield from (f"{a} - {b} + 1" for a, b in itertools.combinations(sizes, 2))
    yield from (f"{factor} * {base}" for factor in (2, 3, 4) for base in (*sizes, *pairs))

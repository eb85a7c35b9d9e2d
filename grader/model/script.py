"""What `grade run` found: the content of its JSON."""

from collections.abc import Iterable
from typing import Literal, NamedTuple

import msgspec

from grader.model.costs import LineCost
from grader.model.finding import Finding, Location
from grader.model.result import Device
from grader.model.trace import Copy, Dim3, Direction, Launch, Trace

FORMAT = 1
MAX_ROWS = 1000

PROGRAM_SUFFIXES = (".cu", ".hip", ".cpp", ".cc", ".cxx", ".c")  # of native submissions
HEADER_SUFFIXES = (".cuh", ".h", ".hpp", ".inc")
# Of the files that may hold a kernel's text.
KERNEL_SUFFIXES = {
    *(*PROGRAM_SUFFIXES, *HEADER_SUFFIXES, ".cuda"),
    *(".cl", ".clh", ".ocl", ".opencl", ".kernel", ".j2", ".mako"),
}

Outcome = Literal["clean", "errors", "unsupported"]


class Cell(msgspec.Struct):
    """Python text to run. A script is one cell, and a notebook several."""

    name: str  # the file's, or what `cell_name` gives
    source: str


class Origin(NamedTuple):
    """From this line on, a file's text is that of a notebook's cell."""

    line: int
    cell: str
    cell_line: int


def cell_name(notebook: str, number: int) -> str:
    """A cell passes for a file, so that its lines count from 1 as the student sees them."""
    return f"{notebook}, cell {number}"


def split_cell_name(name: str) -> tuple[str, int | None]:
    notebook, _, number = name.rpartition(", cell ")
    is_cell = notebook.lower().endswith(".ipynb") and number.isdecimal()
    return (notebook, int(number)) if is_cell else (name, None)


class LaunchRow(msgspec.Struct, kw_only=True):
    """The launches of one kernel by one line. The sizes are those of the first."""

    kernel: str
    where: Location | None
    grid: Dim3
    block: Dim3
    by_library: bool
    count: int = 0
    steps: int = 0


class CopyRow(msgspec.Struct, kw_only=True):
    """The copies in one direction by one line."""

    direction: Direction
    where: Location | None
    count: int = 0
    nbytes: int = 0


class Activity(msgspec.Struct):
    launches: list[LaunchRow] = []
    copies: list[CopyRow] = []
    costs: list[LineCost] = []

    @classmethod
    def of(cls, trace: Trace) -> "Activity":
        copies = (op for op in trace.operations if isinstance(op, Copy) and op.direction != "fill")
        return cls(_launch_rows(trace.launches), _copy_rows(copies), trace.costs[:MAX_ROWS])


def shortened(trace: Trace) -> Trace:
    """Just what advice needs: a script's whole trace may be very long."""
    one_of_each = {(launch.name, launch.by_library): launch for launch in trace.launches}
    launches = list(one_of_each.values())[:MAX_ROWS]
    return Trace([*launches], trace.costs[:MAX_ROWS], trace.stores[:MAX_ROWS])


def _launch_rows(launches: Iterable[Launch]) -> list[LaunchRow]:
    rows: dict[object, LaunchRow] = {}
    for op in launches:
        first = LaunchRow(
            kernel=op.name, where=op.where, grid=op.grid, block=op.block, by_library=op.by_library
        )
        row = rows.setdefault((op.name, op.where), first)
        row.count += 1
        row.steps += op.work.steps if op.work else 0
    return list(rows.values())[:MAX_ROWS]


def _copy_rows(copies: Iterable[Copy]) -> list[CopyRow]:
    rows: dict[object, CopyRow] = {}
    for op in copies:
        first = CopyRow(direction=op.direction, where=op.where)
        row = rows.setdefault((op.direction, op.where), first)
        row.count += 1
        row.nbytes += op.nbytes
    return list(rows.values())[:MAX_ROWS]


class ScriptResult(msgspec.Struct, kw_only=True):
    format: int = FORMAT
    script: str
    outcome: Outcome
    device: Device
    sandbox: str
    findings: list[Finding]
    launches: list[LaunchRow]
    copies: list[CopyRow]
    costs: list[LineCost]

    def to_json(self) -> bytes:
        return msgspec.json.format(msgspec.json.encode(self)) + b"\n"

"""Why a cell has its value: what a student asks, what a worker is asked, and the answers."""

import math
import re
from collections.abc import Callable
from typing import Annotated, Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from grader.model.errors import UsageError
from grader.model.finding import Location
from grader.model.text import plain
from grader.model.trace import Dim3

MAX_REMARKS = 200

LineText = Callable[[str, int], str | None]  # of a file's line, if there is one

_NUMBERS = re.compile(r"[\s(\[]*\d{1,18}(?:[\s)\]]*,[\s(\[]*\d{1,18})*[\s)\]]*")


class ThreadChoice(msgspec.Struct, frozen=True):
    """One number counts through the whole grid or block. Several are x, y and z."""

    block: tuple[int, ...]
    thread: tuple[int, ...]
    launch: int | str | None = None  # its number from 1, or its kernel; by default the first

    @classmethod
    def parse(cls, text: str) -> "ThreadChoice":
        place, _, launch = text.partition("@")
        numbers = _numbers(place)
        if len(numbers) not in (2, 4, 6):
            raise UsageError(
                "--trace-thread takes BLOCK,THREAD, such as 0,5. With two axes, give x and y of "
                "each, as in 0,1,5,3. For another launch, add @ and its number or its kernel."
            )
        half = len(numbers) // 2
        which = int(launch) if re.fullmatch(r"[0-9]{1,9}", launch) else launch or None
        return cls(numbers[:half], numbers[half:], which)

    def is_of(self, launch_number: int, kernel: str) -> bool:
        return self.launch in (None, launch_number, kernel)

    def number_in(self, grid: Dim3, block: Dim3) -> tuple[int, int] | None:
        """Of its block and of the thread, if such a launch has it."""
        first, second = _number(self.block, grid), _number(self.thread, block)
        return None if first is None or second is None else (first, second)

    def __str__(self) -> str:
        place = ",".join(map(str, self.block + self.thread))
        return place if self.launch is None else f"{place}@{self.launch}"


class Question(msgspec.Struct, frozen=True):
    """The student's. With nothing in it, the first wrong cell is explained."""

    cell: tuple[int, ...] | None = None
    thread: ThreadChoice | None = None
    saves_case: bool = False

    @classmethod
    def parse(cls, cell: str | None, thread: str | None, saves_case: bool) -> "Question":
        if cell is not None and not _numbers(cell):
            raise UsageError("--explain takes a cell of the answer, such as 5 or 3,7.")
        return cls(
            None if cell is None else _numbers(cell),
            None if thread is None else ThreadChoice.parse(thread),
            saves_case,
        )

    @property
    def wants_steps(self) -> bool:
        return self.cell is not None or self.thread is not None


class AnswerCell(msgspec.Struct, frozen=True):
    part: int  # among the answer's `parts`
    offset: int  # in bytes, with the part in row order
    dtype: str
    content: bytes  # that the graded call left there


class Follow(msgspec.Struct, frozen=True):
    """What a worker is to record during a call."""

    cell: AnswerCell | None = None
    thread: ThreadChoice | None = None
    store: int | None = None  # which of that thread's stores to device memory is of interest


class Remark(msgspec.Struct, frozen=True, omit_defaults=True):
    text: str
    where: Location | None = None
    source: str = ""  # the text of that line


Remarks = Annotated[list[Remark], msgspec.Meta(max_length=MAX_REMARKS)]
Texts = Annotated[list[str], msgspec.Meta(max_length=MAX_REMARKS)]


class ThreadSteps(msgspec.Struct, kw_only=True, omit_defaults=True):
    title: str
    steps: Remarks = []
    reads: Texts = []  # in brief, an array each
    notes: Texts = []


class Followed(msgspec.Struct, kw_only=True):
    """A worker's answer to a Follow."""

    parameters: Texts = []  # the names of the call's arguments
    origin: Remarks = []
    next: Follow | None = None  # the thread that would say more
    thread: ThreadSteps | None = None


class Explanation(msgspec.Struct, kw_only=True, omit_defaults=True):
    call: str = ""
    inputs: list[str] = []
    cell: str = ""  # its value, and the expected one
    origin: list[Remark] = []
    thread: ThreadSteps | None = None
    is_asked: bool = False  # so the terminal shows every step
    notes: list[str] = []
    saved: str = ""  # where the case is, and how to run it


def parts(answer: Any) -> list[NDArray[Any]]:
    """Its arrays and numbers, in an order that crossing from the worker does not change."""
    if isinstance(answer, dict):
        answer = list(answer.values())
    if isinstance(answer, tuple | list):
        return [part for item in answer for part in parts(item)]
    is_part = isinstance(answer, np.ndarray | np.generic | int | float)
    return [np.asarray(answer)] if is_part else []


def number_text(value: Any) -> str:
    """With the fewest digits that tell it from every other number of its type, up to nine."""
    if isinstance(value, float | np.floating) and len(str(value)) > 15:
        return f"{value:.9g}"
    return str(value)


def checked_remarks(remarks: list[Remark], line: LineText) -> list[Remark]:
    """A worker may claim anything, so its text is tamed, and its lines must be real."""
    checked = []
    for remark in remarks:
        source = line(*remark.where) if remark.where else None
        where = None if source is None else remark.where
        checked.append(Remark(plain(remark.text, 400), where, plain((source or "").strip(), 160)))
    return checked


def checked_steps(thread: ThreadSteps, line: LineText) -> ThreadSteps:
    return ThreadSteps(
        title=plain(thread.title, 200),
        steps=checked_remarks(thread.steps, line),
        reads=[plain(text, 400) for text in thread.reads[:12]],
        notes=[plain(text, 400) for text in thread.notes[:12]],
    )


def _number(point: tuple[int, ...], sizes: Dim3) -> int | None:
    if len(point) == 1:
        return point[0] if point[0] < math.prod(sizes) else None
    x, y, z = (*point, 0)[:3]
    is_inside = x < sizes[0] and y < sizes[1] and z < sizes[2]
    return x + sizes[0] * (y + sizes[1] * z) if is_inside else None


def _numbers(text: str) -> tuple[int, ...]:
    return tuple(map(int, re.findall(r"\d+", text))) if _NUMBERS.fullmatch(text) else ()

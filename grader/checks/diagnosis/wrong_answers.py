"""Makes one finding of all the wrong answers of a submission.

Each wrong answer is compared with the answers that known mistakes would give, and with an answer
that was never written. The answers then vote, and the smallest case that shows the winning mistake
is the one that the student sees.
"""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from grader.checks.calling.run import Run
from grader.checks.diagnosis.difference import Cells, Difference, extent
from grader.checks.diagnosis.known_mistakes import KnownMistake, general_mistakes
from grader.checks.diagnosis.mismatch import Mismatch
from grader.model import poison
from grader.model.codes import Code
from grader.model.finding import Finding, Location
from grader.model.trace import Copy, Launch, Trace, format_size, rank
from grader.model.wire import arrays_in

_UNWRITTEN = "unwritten"
_NEARLY_ALL = 0.98  # a cell can be right by chance
_BY_HAND = "Work that cell out by hand, and follow its value back."
_MAIN_STORE = "This is the main store of the busiest kernel, and the mistake may lie elsewhere."
_COVERAGE = "Does the grid cover every cell, also when a size is no multiple of the block?"


@dataclass(eq=False)
class WrongAnswer:
    mismatch: Mismatch
    run: Run
    earlier: Sequence[Run]

    @cached_property
    def difference(self) -> Difference:
        return replace(self.mismatch.difference, call=self.run.call)

    @property
    def size(self) -> int:
        return sum(array.size for array in self.run.input_arrays)

    @cached_property
    def untouched(self) -> Cells:
        """The wrong cells that hold what a new array, or a copy of an input, starts with."""
        found = self.difference
        cells: Cells = poison.holds(found.actual, poison.UNSET) | (found.actual == 0)
        if found.actual.itemsize < 4:
            cells |= _holds_unset_bytes(found.actual)
        for argument in arrays_in(self.run.arguments):
            if argument.shape == cells.shape:
                cells |= found.actual == argument
        return cells & found.wrong

    @property
    def lacks_only_zeros(self) -> bool:
        return not self.difference.expected[self.untouched].any()

    @cached_property
    def known(self) -> list[KnownMistake]:
        """The mistakes that this case could show."""
        with np.errstate(all="ignore"):
            general = general_mistakes(self.mismatch.difference, self.run, self.earlier)
            return [*self.mismatch.known, *general]

    @cached_property
    def patterns(self) -> dict[str, KnownMistake | None]:
        """Those that it matches, by what they say."""
        found = self.difference
        if poison.holds(found.actual, poison.UNSET).any():
            return {_UNWRITTEN: None}
        matched = {item.says: item for item in self.known if found.matches(item.answer)}
        # The neighbours of cells that were left out can go wrong too.
        is_unwritten = 2 * self.untouched.sum() >= found.wrong.sum() and self.run.trace.launches
        return {**matched, **({_UNWRITTEN: None} if is_unwritten else {})}


LastWriter = Callable[[Run, NDArray[Any], tuple[int, ...]], Location | None]  # of such a cell


def diagnose(
    answers: list[WrongAnswer], last_writer: LastWriter = lambda *_: None
) -> tuple[WrongAnswer, Finding]:
    """The smallest case that shows the pattern. A tiny case fits many, so all cases vote."""
    answers = sorted(answers, key=lambda answer: (answer.size, len(answer.run.trace.launches)))
    votes = Counter(says for answer in answers for says in answer.patterns)
    chances = Counter(
        says for answer in answers for says in {_UNWRITTEN, *(item.says for item in answer.known)}
    )
    winners = [says for says, count in votes.most_common() if 2 * count >= chances[says]]
    if winners[:1] == [_UNWRITTEN]:
        smallest = next(answer for answer in answers if _UNWRITTEN in answer.patterns)
        winners = winners[1:] if _was_computed(smallest, last_writer) else winners
    says = next(iter(winners), "")
    shown = next(answer for answer in answers if not says or says in answer.patterns)
    if says == _UNWRITTEN:
        return shown, _unwritten(shown, [item for item in answers if says in item.patterns])
    known, found = shown.patterns.get(says), shown.difference
    # A tiny case may not reach the usual line.
    trace = max((answer.run.trace for answer in reversed(answers)), key=lambda t: bool(t.launches))
    launch = _main_launch(trace)
    store = _main_store(trace, launch)
    where = store if store and not (known and known.line == "launch") else launch and launch.where
    if known and known.line == "exchange":
        where = _main_exchange(shown.run.trace) or (launch and launch.where)
    message = f"For {found.call}, the answer {found.summary}"
    by_hand = f"{_MAIN_STORE} {_BY_HAND}" if store else _BY_HAND
    finding = Finding(
        code=Code.WRONG_RESULT,
        message=f"{known.says} {message}" if known else message,
        hint=known.hint if known else _hint_from_values(found) or by_hand,
    )
    return shown, finding.at(where or shown.run.returned_at)


def main_line(run: Run) -> Location | None:
    """Where to start reading, when all that is known is that the answer is wrong."""
    launch = _main_launch(run.trace)
    return _main_store(run.trace, launch) or (launch and launch.where) or run.returned_at


def _was_computed(answer: WrongAnswer, last_writer: LastWriter) -> bool:
    """A kernel can store a zero or an input's value too, which then only looks unwritten."""
    cells, trace = answer.difference.actual, answer.run.trace
    if poison.holds(cells, poison.UNSET).any():
        return False
    cell = tuple(map(int, np.unravel_index(answer.untouched.argmax(), cells.shape)))
    store = _main_store(trace, _main_launch(trace))
    return store is not None and last_writer(answer.run, cells, cell) == store


def _holds_unset_bytes(narrow: NDArray[Any]) -> Cells:
    """Cells narrower than a word hold a part of the pattern. A few others do by chance."""
    parts = np.array([poison.UNSET], np.uint32).view(narrow.dtype)
    holds: Cells = narrow == np.resize(parts, narrow.shape)
    return holds


def _hint_from_values(found: Difference) -> str:
    if np.isfinite(found.actual[found.wrong]).any():
        return ""
    return "An infinity or a NaN comes from a division by zero, an overflow or a bad square root."


def _unwritten(shown: WrongAnswer, alike: list[WrongAnswer]) -> Finding:
    launch, cells = _main_launch(shown.run.trace), shown.untouched
    message = f"For {shown.run.call}, nothing seems to have written the answer in {extent(cells)}."
    nbytes = shown.difference.actual.nbytes
    if short := _short_download(shown):
        message += f" This copy brings back {short.nbytes:,} of its {nbytes:,} bytes."
        finding = Finding(code=Code.UNWRITTEN_OUTPUT, message=message, hint="A copy counts bytes.")
        return finding.at(short.where)
    hint = "Is the array that you return the one that the kernel writes?"
    if not launch:
        hint = "Does a loop, or a kernel, reach every cell of the answer?"
    elif launch.is_from_directive:  # whose sizes are our choice
        hint = "Do the loops reach every cell, and does a clause or an `update` copy all back?"
    # Of another model's launch, we know no sizes.
    elif not launch.by_library and (launch.work or max(_threads(launch)) > 1):
        message += f" This launch has {format_size(_threads(launch))} threads."
        hint = _coverage_hint(alike) or hint
    finding = Finding(code=Code.UNWRITTEN_OUTPUT, message=message, hint=hint)
    return finding.at(launch.where if launch else shown.run.returned_at)


def _short_download(answer: WrongAnswer) -> Copy | None:
    """The only one, if it has one byte for each cell."""
    cells = answer.difference.actual
    downloads = [copy for copy in answer.run.trace.transfers if copy.direction == "d2h"]
    is_short = len(downloads) == 1 and downloads[0].nbytes == cells.size < cells.nbytes
    return downloads[0] if is_short else None


def _coverage_hint(answers: list[WrongAnswer]) -> str:
    """From the shape of what was left out, beside the shape of the launch."""
    if all(
        a.untouched.sum() >= _NEARLY_ALL * np.count_nonzero(a.difference.expected) for a in answers
    ):
        return (
            "Is the array that you return the one that the kernel writes? Are the arguments in "
            "the kernel's order?"
        )
    flat, swapped, enough = [], [], []
    for answer in answers:
        if launch := _main_launch(answer.run.trace):
            threads, shape = _threads(launch), answer.untouched.shape
            enough.append(np.prod(threads) >= answer.untouched.size)
            if len(shape) == 2 and min(shape) > 1:
                written = answer.difference.expected.astype(bool) & ~answer.untouched
                lines = min(written.any(axis=0).sum(), written.any(axis=1).sum())
                flat.append(rank(threads) == 1 and lines <= 1)
                fits = [threads[0] >= x and threads[1] >= y for x, y in (shape, shape[::-1])]
                swapped.append(fits[0] != fits[1])
    if flat and all(flat):
        return "The launch has one axis, so every thread's y is 0. Does the kernel expect two?"
    if swapped and all(swapped):
        return (
            "There are enough threads, but along the other axis. In the kernel, does x count rows "
            "or columns? And in the size of the grid?"
        )
    if all(enough):
        return "There are enough threads. Which of them does the kernel's index or guard leave out?"
    return _COVERAGE


def _threads(launch: Launch) -> tuple[int, int, int]:
    x, y, z = (blocks * size for blocks, size in zip(launch.grid, launch.block, strict=True))
    return x, y, z


def _main_launch(trace: Trace) -> Launch | None:
    """The last of the student's busiest kernel, or else the last array operation that computed."""
    arithmetic, effort = Counter[str](), Counter[str]()  # some kernels only move data
    own = [launch for launch in trace.launches if not launch.by_library]
    for launch in own:
        arithmetic[launch.name] += launch.work.arithmetic if launch.work else 0
        effort[launch.name] += launch.work.effort if launch.work else 0
    if own:
        return max(reversed(own), key=lambda each: (arithmetic[each.name], effort[each.name]))
    computing = [launch for launch in trace.launches if launch.work and launch.work.arithmetic]
    return next(reversed(computing or trace.launches), None)


def _main_exchange(trace: Trace) -> Location | None:
    """The commonest copy between two steps. One that leaves its GPU for another goes first."""
    between: list[Copy] = []
    since: dict[int | None, list[Copy]] = {}  # each rank's last launch
    for op in trace.operations:
        if isinstance(op, Launch):
            between += since.get(op.rank, ())
            since[op.rank] = []
        elif isinstance(op, Copy) and op.rank in since and (op.peer_bytes or op.crosses_bus):
            since[op.rank].append(op)
    lines = Counter(copy.where for copy in [c for c in between if c.peer_bytes] or between)
    return max(lines, key=lines.__getitem__, default=None)


def _main_store(trace: Trace, launch: Launch | None) -> Location | None:
    stores = [s for s in trace.stores if launch and s.kernel == launch.name and s.where]
    most = max(reversed(stores), key=lambda store: store.count, default=None)
    return most.where if most and most.count else None

"""A finding: one cause, in the student's terms, at the student's line."""

from collections.abc import Iterable
from typing import Literal, NamedTuple, Self

import msgspec

BOUNDS_CODES = frozenset({"out-of-bounds"})
UNSET_CODES = frozenset({"uninitialised-read"})
SYNC_CODES = frozenset({"race", "divergent-barrier", "invalid-mask", "missing-sync"})
SAFETY_CODES = BOUNDS_CODES | UNSET_CODES | SYNC_CODES
# In C a call that fails only returns a code, and the program goes on.
REFUSAL_CODES = frozenset({"cuda-error", "invalid-launch", "out-of-memory"})
MISSING_TOOLCHAIN = "missing-toolchain"  # a fault of the set-up, which no result shows

MAIN_GUARD_HINT = 'Put experiments under `if __name__ == "__main__":`.'


class Location(NamedTuple):
    """A line of a submitted file. `file` is relative to the submission."""

    file: str
    line: int


class Finding(msgspec.Struct, frozen=True, kw_only=True):
    code: str
    severity: Literal["error", "advice"] = "error"
    file: str | None = None
    line: int | None = None
    cell: int | msgspec.UnsetType = msgspec.UNSET  # of a notebook; the line is then the cell's
    message: str
    hint: str = ""
    source: str = ""  # the text of that line
    related: Location | None = None  # the other half of a race or a missing wait
    related_source: str = ""
    # What it costs in a graded result, with all that it blocks.
    lost: float | msgspec.UnsetType = msgspec.UNSET
    checks: tuple[str, ...] | msgspec.UnsetType = msgspec.UNSET
    repeat: str | msgspec.UnsetType = msgspec.UNSET  # a shell command

    def at(self, where: Location | None) -> Self:
        if where is None:
            return self
        return msgspec.structs.replace(self, file=where.file, line=where.line)


def failed_call(findings: Iterable[Finding]) -> Finding | None:
    """The first that may have spoilt an answer."""
    errors = (finding for finding in findings if finding.severity == "error")
    return next((finding for finding in errors if finding.code in REFUSAL_CODES), None)


def mention(where: Location | None, seen_from: Location | None = None) -> str:
    """Name a place inside a sentence."""
    if where is None:
        return "library code"
    if seen_from and seen_from.file != where.file:
        return f"line {where.line} of {where.file}"
    return f"line {where.line}"

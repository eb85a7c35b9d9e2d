"""Who is in a batch, and what each handed in: the content of batch.json."""

from datetime import datetime
from typing import Annotated, Literal

import msgspec

# It names files, so it has no slash and does not start with a dot.
Id = Annotated[str, msgspec.Meta(pattern=r"^[^./\\\x00-\x1f][^/\\\x00-\x1f]*$", max_length=200)]


class Person(msgspec.Struct, kw_only=True, omit_defaults=True):
    name: str = ""
    ids: list[str] = []  # all that is known: the LMS's id, student number, login, email


class Document(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True):
    """A file that is kept for staff to read."""

    wanted: str  # as the assignment names it
    name: str  # as the student named it
    file: Id  # in files/ID/. It holds a hash of the content
    is_guess: bool = False  # one of several of its kind, of which none has the wanted name


class Part(msgspec.Struct, frozen=True, kw_only=True):
    """Points that staff enter."""

    title: str
    points: float
    files: tuple[str, ...] = ()


class Entry(msgspec.Struct, kw_only=True, omit_defaults=True):
    """One student's or one team's submission, or its absence."""

    id: Id  # the LMS's own, where there is one
    name: str = ""
    people: list[Person] = []  # those who get the grade, as far as they are known
    is_team: bool = False
    submitted_at: datetime | None = None  # with no zone, if the LMS gives none
    passed_over_at: datetime | None = None  # of the first other work from after the cutoff
    earliest_at: datetime | None = None  # of the first attempt or commit, if another was taken
    late: bool | None = None  # by the batch's deadline if there is a time, or else as the LMS says
    feedback_prefix: str = ""  # under which the LMS takes a file back
    notes: list[str] = []  # what staff may want to know, such as which attempt was taken
    refusal: str = ""  # why what was handed in cannot be graded
    submission: str = ""  # its hash; empty if it was refused or nothing was handed in
    fault: str = ""  # why the machine gave no result
    documents: list[Document] = []
    has_only_documents: bool = False  # nothing else was handed in
    others: "list[Entry]" = []  # further attempts, of which a policy may count one
    is_other: bool = False  # it is one of those, and its files are in replaced/
    lists_all: bool = False  # `others` has every earlier attempt that could be the best

    @property
    def has_work(self) -> bool:
        return bool(self.submission or self.refusal)

    @property
    def description(self) -> str:
        """Of an attempt that is not the latest."""
        time = self.submitted_at
        return f"the work of {time.isoformat(' ', 'minutes')}" if time else "an earlier attempt"


class Manifest(msgspec.Struct, kw_only=True):
    format: Literal[1] = 1
    assignment: str
    title: str
    is_built_in: bool | msgspec.UnsetType = msgspec.UNSET  # the assignment's course
    possible: float
    assignment_hash: str
    seed: int
    source: str  # the kind of export, such as "canvas"
    deadline: datetime | None = None  # as --deadline gave it
    entries: list[Entry]
    strays: list[str] = []  # files of the export that belong to nobody, each with the reason
    manual: dict[str, Part] | msgspec.UnsetType = msgspec.UNSET

    @property
    def parts(self) -> dict[str, Part]:
        return self.manual or {}

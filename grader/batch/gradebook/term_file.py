"""The assignments of a term, and how they add up: the content of a term's file."""

from pathlib import Path
from typing import Annotated, Literal

import msgspec

from grader.batch.gradebook.policy import SlipDays
from grader.course.key_errors import converted, table_in
from grader.intake.encoding import decoded
from grader.model.errors import UsageError

Weight = Annotated[float, msgspec.Meta(ge=0, le=1e6)]


class TermAssignment(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    batch: str
    policy: str = ""  # by default the batch's own
    group: str = ""
    weight: Weight | None = None  # if it is in no group


class Group(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """Its assignments count alike, each as a share of its own points."""

    weight: Weight
    drop_lowest: Annotated[int, msgspec.Meta(ge=0)] = 0


class TermRules(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """The exceptions for one student."""

    slip_days: SlipDays | None = None  # in place of the term's
    excused: tuple[str, ...] = ()


class TermFile(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    format: Literal[1]
    roster: str
    assignments: dict[str, TermAssignment]
    title: str = "Term"  # of the LMS's column
    slip_days: SlipDays = 0
    unmeasured: Literal["scale", "zero", "award"] | None = None
    missing: Literal["zero"] | None = None  # by default as each policy says
    groups: dict[str, Group] = {}
    students: dict[str, TermRules] = {}

    def members(self, group: str) -> list[str]:
        return [name for name, each in self.assignments.items() if each.group == group]


def load(path: Path) -> TermFile:
    try:
        table = table_in(decoded(path.read_bytes()))
        term = converted(table, TermFile)
        _check(term)
    except OSError as error:
        raise UsageError(f"Cannot read {path}: {error.strerror}.") from error
    except UsageError as error:
        raise UsageError(f"{path}: {error}") from error
    return term


def _check(term: TermFile) -> None:
    for name, each in term.assignments.items():
        if bool(each.group) == (each.weight is not None):
            raise UsageError(f"assignments.{name}: Give it either a weight or a group.")
        if each.group and each.group not in term.groups:
            raise UsageError(f"assignments.{name}.group: Add [groups.{each.group}], with a weight.")
    for name, group in term.groups.items():
        if not (size := len(term.members(name))):
            raise UsageError(f'groups.{name} is empty. Give an assignment group = "{name}".')
        if group.drop_lowest >= size:
            raise UsageError(f"groups.{name}.drop_lowest leaves nothing. Give at most {size - 1}.")
    weighted: list[Group | TermAssignment] = [*term.groups.values(), *term.assignments.values()]
    if not any(each.weight for each in weighted):
        raise UsageError(
            "Nothing counts. Add [assignments.NAME], with a batch and a weight over 0."
        )
    for key, rules in term.students.items():
        for name in (name for name in rules.excused if name not in term.assignments):
            raise UsageError(
                f"students.{key}.excused has {name!r}. Choose from: {', '.join(term.assignments)}."
            )

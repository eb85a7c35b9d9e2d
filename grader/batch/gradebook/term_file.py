"""The assignments of a term, and how they add up: the content of a term's file."""

from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar

import msgspec
import tomli

from grader.batch.gradebook.policy import SlipDays
from grader.intake.encoding import decoded
from grader.model.errors import UsageError

Weight = Annotated[float, msgspec.Meta(ge=0, le=1e6)]
Table = TypeVar("Table", bound=msgspec.Struct)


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
        table = tomli.loads(decoded(path.read_bytes()))
        _check_tables(table, "assignments", TermAssignment)
        _check_tables(table, "groups", Group)
        _check_tables(table, "students", TermRules)
        term = _converted(table, TermFile)
        _check(term)
    except OSError as error:
        raise UsageError(f"Cannot read {path}: {error.strerror}.") from error
    except (tomli.TOMLDecodeError, UsageError) as error:
        raise UsageError(f"{path}: {error}") from error
    return term


def _converted(table: object, kind: type[Table]) -> Table:
    try:
        return msgspec.convert(table, kind)
    except msgspec.ValidationError as error:
        keys = f"The keys here are: {', '.join(kind.__struct_fields__)}."
        choices = {
            "$.unmeasured": 'Write "scale", "zero" or "award".',
            "$.missing": 'Write "zero", or leave the key out.',
            "$.format": "Write format = 1.",
            "slip_days`": "Write a whole number of days.",
            "$.drop_lowest": "Write a whole number.",
            "$.weight": "Write a number with no % sign or quotes, as in weight = 40.",
            "$.excused": 'Write a list, as in excused = ["lab1"].',
        }
        fix = next((fix for key, fix in choices.items() if key in str(error)), keys)
        raise UsageError(f"{error}. {fix}") from error


def _check_tables(table: dict[str, Any], section: str, kind: type[Table]) -> None:
    """One at a time, since msgspec would not say which is wrong."""
    tables = table.get(section)
    for name, each in tables.items() if isinstance(tables, dict) else ():
        try:
            if isinstance(each, dict) and any(isinstance(value, dict) for value in each.values()):
                raise UsageError(f'Put a name with a dot in quotes: [{section}."first.last"].')
            _converted(each, kind)
        except UsageError as error:
            raise UsageError(f"{section}.{name}: {error}") from error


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

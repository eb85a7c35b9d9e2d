"""Deadlines, penalties, extensions and overrides: the content of a policy file."""

import re
from contextlib import suppress
from datetime import UTC, date, datetime, time, timedelta, tzinfo
from pathlib import Path
from typing import Annotated, Any, Literal
from zoneinfo import ZoneInfo

import msgspec
from msgspec.structs import replace

from grader.batch.gradebook.identity import Identifier, people_of
from grader.course.key_errors import converted, table_in
from grader.intake.encoding import decoded
from grader.model.batch import Entry, Person
from grader.model.errors import UsageError

Percent = Annotated[float, msgspec.Meta(ge=0, le=100)]
Days = Annotated[float, msgspec.Meta(ge=0, le=3650)]
Score = Annotated[float, msgspec.Meta(ge=0, le=1e6)]
MAX_SLIP_DAYS = 100
SlipDays = Annotated[int, msgspec.Meta(ge=0, le=MAX_SLIP_DAYS)]
ATTEMPT_RULES = ("last", "best", "last on time")


class Late(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    percent_per_day: Percent | None = None  # or part of a day
    max_percent: Percent = 100
    flat_percent: Percent | None = None  # where there is no time, or no percent_per_day
    percent_of: Literal["possible", "score"] = "possible"
    max_days: Days | None = None  # later work is not accepted


class StudentRules(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """An extension or an override for one student or team: a table under [students]."""

    deadline: datetime | None = None
    extra_days: Days | None = None
    days_late: Annotated[int, msgspec.Meta(ge=0, le=3650)] | None = None  # if there is no time
    score: Score | None = None  # final
    score_before_penalty: Score | None = None
    comment: str = ""  # for staff
    feedback: str = ""  # for the student's report
    same_as: str = ""  # another of their ids
    leave_out: bool = False

    @property
    def is_extension(self) -> bool:
        return self.deadline is not None or bool(self.extra_days)

    @property
    def is_override(self) -> bool:
        return self.leave_out or (self.score, self.score_before_penalty) != (None, None)


class Policy(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    format: Literal[1]
    deadline: datetime | None = None
    time_zone: str = ""  # of every time that states none; by default this machine's
    grace_minutes: Annotated[float, msgspec.Meta(ge=0, le=1e6)] = 0
    late: Late | None = None  # without it, late work is not accepted
    missing: Literal["leave", "zero"] = "leave"
    attempt: str = "last"  # which counts: one of ATTEMPT_RULES
    max_slip_days: SlipDays = 0  # of the term's, that a student may spend on this assignment
    students: dict[str, StudentRules] = {}

    def cutoff(self, entry: Entry) -> datetime | None:
        """The moment after which this entry's work is not accepted, even with slip days."""
        return self.cutoff_for(self.rules_of(entry), self.max_slip_days)

    def is_late(self, entry: Entry) -> bool | None:
        """By its time if that can tell, or else as the LMS says."""
        due = self.due(self.rules_of(entry))
        return self.aware(entry.submitted_at) > due if due and entry.submitted_at else entry.late

    def with_deadline(self, deadline: datetime) -> "Policy":
        """As --deadline gives one. The LMS's times are then in its zone, unless we name another."""
        zone = self.time_zone or f"{deadline:%z}"
        return replace(self, deadline=deadline, time_zone=zone)

    def rules_of(self, entry: Entry) -> list[StudentRules]:
        people = people_of(entry, "")
        return [
            rules
            for key, rules in self.students.items()
            if is_entry_called(entry, key) or any(closeness(person, key) for person in people)
        ]

    def accepts(self, moment: datetime, rules: list[StudentRules], slip_days: int) -> bool:
        cutoff = self.cutoff_for(rules, slip_days)
        return cutoff is None or self.aware(moment) <= cutoff

    def is_on_time(self, moment: datetime, rules: list[StudentRules]) -> bool:
        due = self.due(rules)
        return due is None or self.aware(moment) <= due

    def cutoff_for(self, rules: list[StudentRules], slip_days: int) -> datetime | None:
        days = self.late.max_days if self.late else 0
        return None if days is None else self.due(rules, days + slip_days)

    def due(self, rules: list[StudentRules], days_later: float = 0) -> datetime | None:
        """With the grace and the longest extension, and to the end of its minute.

        A day follows the clock when that changes.
        """
        if self.deadline is None:
            return None
        own = [
            self._later(each.deadline or self.deadline, (each.extra_days or 0) + days_later)
            for each in rules
            if each.is_extension
        ]
        latest = max(own, default=self._later(self.deadline, days_later))
        end = latest.astimezone(UTC) + timedelta(minutes=self.grace_minutes)
        return end.replace(second=59, microsecond=999_999).astimezone(latest.tzinfo)

    def aware(self, moment: datetime) -> datetime:
        if moment.tzinfo is None and self.time_zone:
            return moment.replace(tzinfo=_zone(self.time_zone))
        return moment if moment.tzinfo else moment.astimezone()

    def _later(self, moment: datetime, days: float) -> datetime:
        if moment.tzinfo and self.time_zone:
            moment = moment.astimezone(_zone(self.time_zone))
        return self.aware(moment + timedelta(days=days))


NONE = Policy(format=1)


def _zone(name: str) -> tzinfo | None:
    is_offset = name.startswith(("+", "-"))
    return datetime.strptime(name, "%z").tzinfo if is_offset else ZoneInfo(name)


def closeness(person: Person, key: str) -> int:
    """2 if the key is one of their ids, 1 if only leading zeros or letter case differ, or 0."""
    wanted = Identifier.parse(key.strip())
    ids = [each for each in map(Identifier.parse, person.ids) if wanted.kind in ("", each.kind)]
    return max(((each.key == wanted.key) + (each.value == wanted.value) for each in ids), default=0)


def is_entry_called(entry: Entry, key: str) -> bool:
    return key.removeprefix("batch:") == entry.id or (entry.is_team and key == entry.name)


def load(path: Path, base: Policy = NONE) -> Policy:
    """If it has no deadline, that of `base` holds."""
    try:
        table = table_in(decoded(path.read_bytes()))
        students = table.get("students")
        _read_deadline(table)
        for key, rules in students.items() if isinstance(students, dict) else ():
            _check_rules(key, rules)
        policy = converted(table, Policy)
        if base.deadline and not policy.deadline:
            policy = replace(
                policy,
                deadline=base.deadline,
                time_zone=policy.time_zone or base.time_zone,
                grace_minutes=policy.grace_minutes or base.grace_minutes,
            )
        _check(policy)
    except OSError as error:
        raise UsageError(f"Cannot read {path}: {error.strerror}.") from error
    except UsageError as error:
        raise UsageError(f"{path}: {error}") from error
    return policy


def of_batch(path: Path | None, deadline: datetime | None) -> Policy:
    """From a batch's --policy and --deadline. A deadline is passed only if it was given last."""
    policy = load(path) if path else NONE
    return policy.with_deadline(policy.aware(deadline)) if deadline else policy


def parse_time(text: str) -> datetime:
    with suppress(ValueError):
        if re.match(r"\s*2\d{3}-\d\d-\d\d\s*$", text):
            return datetime.combine(date.fromisoformat(text.strip()), time(23, 59, 59))
        if re.match(r"\s*2\d{3}-\d\d-\d\d[Tt ]", text):
            return datetime.fromisoformat(re.sub(r" (?=[+-]|Z)", "", text.strip().upper()))
    raise UsageError(
        f"{text!r} is not a time. Write 2026-10-06 23:59, with or without an offset such as "
        "-04:00, or 2026-10-06 for the end of that day."
    )


def _read_deadline(table: dict[str, Any]) -> None:
    if "deadline" in table:
        table["deadline"] = parse_time(str(table["deadline"]))


def _check_rules(key: str, rules: object) -> None:
    try:
        if isinstance(rules, dict):
            if any(isinstance(value, dict) for value in rules.values()):
                raise UsageError('Put an id with a dot in quotes: [students."first.last"].')
            _read_deadline(rules)
        checked = converted(rules, StudentRules)
        if checked.deadline and checked.extra_days is not None:
            raise UsageError("Give deadline or extra_days, not both.")
        given = [
            key for key in ("score", "score_before_penalty") if getattr(checked, key) is not None
        ]
        if len(given := given + ["leave_out"] * checked.leave_out) > 1:
            raise UsageError(f"Give {given[0]} or {given[1]}, not both.")
        if checked.days_late is not None and checked.is_extension:
            raise UsageError("days_late counts from their own deadline. Leave out the extension.")
    except UsageError as error:
        raise UsageError(f"students.{key}: {error}") from error


def _check(policy: Policy) -> None:
    try:
        if policy.time_zone:
            _zone(policy.time_zone)
    except (KeyError, ValueError, OSError) as error:
        raise UsageError(
            f"time_zone {policy.time_zone!r} is not known. Give one such as America/New_York."
        ) from error
    if late := policy.late:
        if late.percent_per_day is None and late.flat_percent is None:
            raise UsageError("[late] needs percent_per_day or flat_percent. Either may be 0.")
        if not policy.deadline and (late.percent_per_day, late.max_days) != (None, None):
            raise UsageError("percent_per_day and max_days need a deadline, above [late].")
    if policy.grace_minutes and not policy.deadline:
        raise UsageError("grace_minutes needs a deadline.")
    if policy.max_slip_days and not policy.deadline:
        raise UsageError("max_slip_days needs a deadline.")
    if policy.attempt not in ATTEMPT_RULES:
        choices = " or ".join(f'"{rule}"' for rule in ATTEMPT_RULES)
        raise UsageError(f"attempt is {policy.attempt!r}. Write {choices}.")
    if policy.attempt == "last on time" and not policy.deadline:
        raise UsageError('attempt = "last on time" needs a deadline.')

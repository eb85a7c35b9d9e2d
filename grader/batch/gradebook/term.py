"""Marks each assignment of a term, in the order of their deadlines, and counts the slip days.

Nothing is stored, so the grades depend on the files alone, and not on what was run first.
"""

import math
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from msgspec.structs import replace

from grader.batch.folder import POLICY, BatchFolder
from grader.batch.gradebook import excusals, roster, students, term_file
from grader.batch.gradebook import policy as policies
from grader.batch.gradebook.attempt_choice import Days
from grader.batch.gradebook.marks import Mark, Options, mark_class, withhold_uncertain_zeros
from grader.batch.gradebook.policy import Policy, closeness
from grader.batch.gradebook.recipients import Recipient, recipients_of
from grader.batch.gradebook.sheet import withhold_unmatched
from grader.batch.gradebook.students import Student
from grader.batch.gradebook.table import Table
from grader.batch.gradebook.term_file import TermRules
from grader.model.batch import Entry, Manifest
from grader.model.errors import UsageError
from grader.model.text import plain

_IN_DOUBT = "The slip days that are left depend on an earlier grade, which is not settled."


@dataclass(frozen=True)
class TermBatch:
    name: str
    folder: BatchFolder
    manifest: Manifest
    policy: Policy
    policy_file: Path | None


@dataclass(eq=False)
class Member:
    """A student of the term."""

    entry: Entry
    days_left: Days
    rules: TermRules = field(default_factory=TermRules)
    marks: dict[str, Mark] = field(default_factory=dict)  # by assignment


class Term:
    def __init__(self, path: Path) -> None:
        self.path, self.file = path, term_file.load(path)
        self.roster_file = path.parent / self.file.roster
        with self.blaming("roster"):
            table, self._students = students.read(self.roster_file)
        days = Days(self.file.slip_days, self.file.slip_days)
        listed = roster.absent([], self._students)
        self._members = {id(each.matches[0].student): Member(each.entry, days) for each in listed}
        self._assign_rules()
        self.batches = sorted(map(self._batch, self.file.assignments), key=_due)
        self._check_batches()
        self.notes: list[str] = []
        self.excuse(table, self._students, self._members)

    @property
    def members(self) -> list[Member]:
        return list(self._members.values())

    @property
    def has_slip_days(self) -> bool:
        return any(batch.policy.max_slip_days for batch in self.batches)

    def excuse(self, table: Table, listed: list[Student], members: dict[int, Member]) -> None:
        """As that sheet does, unless a policy gives a score. `members` is by id() of a student."""
        batches = {batch.name: batch for batch in self.batches}
        names = {n: [n, b.manifest.title, b.manifest.assignment] for n, b in batches.items()}
        for student, title, name in excusals.among(table, listed, names):
            if not (member := members.get(id(student))):
                continue
            if name:
                given = batches[name].policy.rules_of(member.entry)
                if all(each.score is None and each.score_before_penalty is None for each in given):
                    member.rules = replace(member.rules, excused=(*member.rules.excused, name))
            elif title != self.file.title:
                self.notes.append(
                    f"{member.entry.name or member.entry.id} is excused from {plain(title, 80)} in "
                    f"the sheet. If that is one of the term's, list it as excused in {self.path}."
                )

    def batch_in(self, folder: BatchFolder) -> TermBatch:
        for batch in self.batches:
            if batch.folder.path.samefile(folder.path):
                return batch
        raise UsageError(f"{self.path} has no assignment whose batch is {folder.path}. Add one.")

    def options_for(self, batch: TermBatch) -> Options:
        """To export one assignment, with the slip days that those before it have left."""
        for earlier in self.batches[: self.batches.index(batch)]:
            if earlier.policy.max_slip_days and batch.policy.max_slip_days:
                self.mark(earlier)
        return self._options(batch, self._recipients(batch))

    def mark(self, batch: TermBatch) -> list[Mark]:
        """Once for each batch, in their order. It spends the members' slip days."""
        recipients = self._recipients(batch)
        with self.blaming(f"assignments.{batch.name}"):
            options = self._options(batch, recipients)
            marks = mark_class(batch.folder, batch.manifest, recipients, batch.policy, options)
        withhold_uncertain_zeros(marks, has_list=True)
        withhold_unmatched(marks)
        by_member = defaultdict(list)
        for mark in marks:
            if member := self._members.get(id(mark.recipient.match.student)):
                by_member[member].append(mark)
        for member, own in by_member.items():
            member.marks[batch.name] = mark = max(own, key=_is_of_use)
            spent, left = mark.slip_days, member.days_left
            if mark.is_for_absence and mark.is_left_out:  # their work may yet be found
                spent = Days(0, batch.policy.max_slip_days)
            if batch.name not in member.rules.excused:
                member.days_left = Days(max(left.least - spent.most, 0), left.most - spent.least)
        return marks

    @contextmanager
    def blaming(self, key: str) -> Iterator[None]:
        try:
            yield
        except UsageError as error:
            raise UsageError(f"{self.path}: {key}: {error}") from error

    def _recipients(self, batch: TermBatch) -> list[Recipient]:
        with self.blaming(f"assignments.{batch.name}"):
            return recipients_of(batch.manifest, batch.policy, self._students)

    def _options(self, batch: TermBatch, recipients: list[Recipient]) -> Options:
        """A team can spend only as many days as each of its members has."""
        by_entry = defaultdict(list)
        for recipient in recipients:
            member = self._members.get(id(recipient.match.student))
            if not (member and batch.name in member.rules.excused):
                by_entry[recipient.entry.id].append(member.days_left if member else self._unknown)

        def days_left(team: list[Recipient]) -> Days:
            own = by_entry.get(team[0].entry.id) or [Days()]
            return Days(min(days.least for days in own), min(days.most for days in own))

        return Options(
            unmeasured=self.file.unmeasured or "",
            is_missing_zero=self.file.missing == "zero",
            days_left=days_left,
            days_in_doubt=_IN_DOUBT,
        )

    @property
    def _unknown(self) -> Days:
        return Days(0, self.file.slip_days)

    def _batch(self, name: str) -> TermBatch:
        settings = self.file.assignments[name]
        folder = BatchFolder(self.path.parent / settings.batch)
        with self.blaming(f"assignments.{name}.batch"):
            manifest, file = folder.manifest(), folder.remembered(POLICY)
            policy = policies.of_batch(file, manifest.deadline)
        if settings.policy:
            with self.blaming(f"assignments.{name}.policy"):
                policy = policies.load(file := self.path.parent / settings.policy, policy)
        return TermBatch(name, folder, manifest, policy, file)

    def _check_batches(self) -> None:
        for batch in self.batches:
            if (first := self.batch_in(batch.folder)) is not batch:
                raise UsageError(
                    f"{self.path}: assignments.{batch.name}.batch is that of {first.name} too. "
                    "Give each assignment its own."
                )
        if any(member.days_left.most for member in self.members) and not self.has_slip_days:
            raise UsageError(
                f"{self.path}: slip_days: No assignment takes them. Put max_slip_days in the "
                "policy of each that does, and run its batch with that --policy."
            )

    def _assign_rules(self) -> None:
        named: set[Member] = set()
        for key, rules in self.file.students.items():
            scored = [(closeness(each.entry.people[0], key), each) for each in self.members]
            best = max([1, *(score for score, _ in scored)])
            found = [member for score, member in scored if score == best]
            if len(found) != 1 or found[0] in named:
                problem = "fits several students" if len(found) > 1 else "is not on the roster"
                problem = "is named twice" if len(found) == 1 else problem
                raise UsageError(
                    f"{self.path}: students.{key} {problem}. Give each student one table, under an "
                    f"id that only they have in {self.roster_file}."
                )
            named.add(found[0])
            found[0].rules = rules
            if rules.slip_days is not None:
                found[0].days_left = Days(rules.slip_days, rules.slip_days)


def _due(batch: TermBatch) -> tuple[float, str]:
    due = batch.policy.due([])
    return due.timestamp() if due else math.inf, batch.name


def _is_of_use(mark: Mark) -> tuple[bool, bool, Days]:
    """Where a student is in two entries, the policy has left one out or their grades are equal."""
    return mark.is_left_out, mark.score is not None, mark.slip_days

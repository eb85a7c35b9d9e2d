"""Everyone who may get a grade, with their row of the sheet and their part of the policy."""

from dataclasses import dataclass, field

from msgspec.structs import replace

from grader.batch.gradebook import roster
from grader.batch.gradebook.identity import GIVEN, Identifier, people_of
from grader.batch.gradebook.matching import Match
from grader.batch.gradebook.policy import Policy, StudentRules, closeness, is_entry_called
from grader.batch.gradebook.students import Student
from grader.model.batch import Entry, Manifest, Person
from grader.model.errors import UsageError
from grader.model.text import plain


@dataclass(eq=False)
class Recipient:
    entry: Entry
    person: Person  # the team itself, if its members are not known
    match: Match = field(default_factory=Match)
    own: StudentRules | None = None
    team: StudentRules | None = None

    @property
    def rules(self) -> list[StudentRules]:
        """Their own come first."""
        return [each for each in (self.own, self.team) if each]

    @property
    def has_handed_in(self) -> bool:
        return self.entry.has_work

    @property
    def is_off_roster(self) -> bool:
        is_linked = any(rules.same_as for rules in self.rules)
        return not is_linked and any(note.endswith(roster.NOTE_END) for note in self.entry.notes)

    @property
    def label(self) -> str:
        return plain(f"{self.person.name} ({self.entry.id})".strip(), 200).replace("\n", " ")


def recipients_of(
    manifest: Manifest, policy: Policy, students: list[Student] | None
) -> list[Recipient]:
    entries = [
        replace(entry, people=people_of(entry, manifest.source if entry.has_work else ""))
        for entry in manifest.entries
    ]
    for key, rules in policy.students.items():
        if rules.same_as:
            entries = _linked(entries, key, rules.same_as, students)
    recipients = _recipients(entries) if students is None else in_sheet(entries, students)
    for key, rules in policy.students.items():
        _assign_rules(recipients, key, rules)
    return recipients


def _recipients(entries: list[Entry]) -> list[Recipient]:
    return [Recipient(e, person) for e in entries for person in e.people or [Person(name=e.name)]]


def in_sheet(entries: list[Entry], students: list[Student]) -> list[Recipient]:
    """The absent are matched last, so that they never take a row from someone's work."""
    joined = roster.join([entry for entry in entries if entry.has_work], students)
    taken = {id(found.student) for each in joined for found in each.matches if found.student}
    for each in roster.join([entry for entry in entries if not entry.has_work], students):
        if not any(id(found.student) in taken for found in each.matches):
            joined.append(each)
    recipients = []
    for each in joined + roster.absent(joined, students):
        own = _recipients([each.entry])
        for recipient, found in zip(own, each.matches, strict=False):
            recipient.match = found
        recipients += own
    return recipients


def _linked(
    entries: list[Entry], key: str, other: str, students: list[Student] | None
) -> list[Entry]:
    """Gives someone a second id, and drops the entry that the roster made for it."""
    person = _one(_named([r for r in _recipients(entries) if r.has_handed_in], key), key).person
    duplicates = _named([r for r in _recipients(entries) if not r.has_handed_in], other)
    given = Identifier(GIVEN, Identifier.parse(other).value)
    is_listed = any(each.key == given.key for student in students or [] for each in student.ids)
    if not duplicates and not is_listed:
        raise UsageError(
            f"The policy's same_as = {other!r} is in neither the roster nor the sheet."
        )
    person.ids.append(given.stored)
    if not duplicates:
        return entries
    duplicate = _one(duplicates, other)
    person.ids += duplicate.person.ids
    return [entry for entry in entries if entry is not duplicate.entry]


def _assign_rules(recipients: list[Recipient], key: str, rules: StudentRules) -> None:
    called = _named(recipients, key)
    is_team = called and all(
        each.entry is called[0].entry and not closeness(each.person, key) for each in called
    )
    for recipient in called if is_team else [_one(called, key)]:
        if recipient.team if is_team else recipient.own:
            raise UsageError(
                f"The policy names {recipient.label} twice, the second time as {key!r}."
            )
        if is_team:
            recipient.team = rules
        else:
            recipient.own = rules


def _named(recipients: list[Recipient], key: str) -> list[Recipient]:
    scored = [(closeness(recipient.person, key), recipient) for recipient in recipients]
    whole = [recipient for recipient in recipients if is_entry_called(recipient.entry, key)]
    best = max([2 if whole else 1, *(score for score, _ in scored)])
    people = [recipient for score, recipient in scored if score == best]
    # Canvas files a team under one member's id, which then means that member.
    return people + [each for each in whole if all(each.entry is not p.entry for p in people)]


def _one(recipients: list[Recipient], key: str) -> Recipient:
    if not recipients:
        raise UsageError(f"The policy names {key!r}, but nobody in the batch or sheet has that id.")
    if len(recipients) > 1:
        labels, first = " and ".join(each.label for each in recipients), recipients[0].entry
        raise UsageError(
            f"The policy's {key!r} fits {labels}. "
            f'Use another id, or the one in brackets, as in "batch:{plain(first.id)}".'
        )
    return recipients[0]

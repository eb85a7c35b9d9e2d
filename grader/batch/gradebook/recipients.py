"""Everyone who may get a grade, with their row of the sheet and their part of the policy."""

from dataclasses import dataclass, field

from msgspec.structs import replace

from grader.batch.gradebook import roster
from grader.batch.gradebook.identity import GIVEN, Identifier, people_of
from grader.batch.gradebook.matching import Match
from grader.batch.gradebook.policy import Policy, Terms, closeness, is_entry_called
from grader.batch.gradebook.students import Student
from grader.model.batch import Entry, Manifest, Person
from grader.model.errors import UsageError
from grader.model.text import plain


@dataclass(eq=False)
class Seat:
    entry: Entry
    person: Person  # the team itself, if its members are not known
    match: Match = field(default_factory=Match)
    own: Terms | None = None
    team: Terms | None = None

    @property
    def terms(self) -> list[Terms]:
        """Their own come first."""
        return [each for each in (self.own, self.team) if each]

    @property
    def has_handed_in(self) -> bool:
        return _has_work(self.entry)

    @property
    def is_off_roster(self) -> bool:
        is_linked = any(terms.same_as for terms in self.terms)
        return not is_linked and any(note.endswith(roster.NOTE_END) for note in self.entry.notes)

    @property
    def label(self) -> str:
        return plain(f"{self.person.name} ({self.entry.id})".strip(), 200).replace("\n", " ")


def seat_class(manifest: Manifest, policy: Policy, students: list[Student] | None) -> list[Seat]:
    entries = [
        replace(entry, people=people_of(entry, manifest.source if _has_work(entry) else ""))
        for entry in manifest.entries
    ]
    for key, terms in policy.students.items():
        if terms.same_as:
            entries = _linked(entries, key, terms.same_as, students)
    seats = _seats(entries) if students is None else _seats_in_sheet(entries, students)
    for key, terms in policy.students.items():
        _give(seats, key, terms)
    return seats


def _has_work(entry: Entry) -> bool:
    return bool(entry.submission or entry.refusal)


def _seats(entries: list[Entry]) -> list[Seat]:
    return [Seat(e, person) for e in entries for person in e.people or [Person(name=e.name)]]


def _seats_in_sheet(entries: list[Entry], students: list[Student]) -> list[Seat]:
    """The absent are matched last, so that they never take a row from someone's work."""
    joined = roster.join([entry for entry in entries if _has_work(entry)], students)
    taken = {id(found.student) for each in joined for found in each.matches if found.student}
    for each in roster.join([entry for entry in entries if not _has_work(entry)], students):
        if not any(id(found.student) in taken for found in each.matches):
            joined.append(each)
    seats = []
    for each in joined + roster.absent(joined, students):
        own = _seats([each.entry])
        for seat, found in zip(own, each.matches, strict=False):
            seat.match = found
        seats += own
    return seats


def _linked(
    entries: list[Entry], key: str, other: str, students: list[Student] | None
) -> list[Entry]:
    """Gives someone a second id, and drops the entry that the roster made for it."""
    person = _one(_called([s for s in _seats(entries) if s.has_handed_in], key), key).person
    doubles = _called([seat for seat in _seats(entries) if not seat.has_handed_in], other)
    given = Identifier(GIVEN, Identifier.parse(other).value)
    is_listed = any(each.key == given.key for student in students or [] for each in student.ids)
    if not doubles and not is_listed:
        raise UsageError(
            f"The policy's same_as = {other!r} is in neither the roster nor the sheet."
        )
    person.ids.append(given.stored)
    if not doubles:
        return entries
    double = _one(doubles, other)
    person.ids += double.person.ids
    return [entry for entry in entries if entry is not double.entry]


def _give(seats: list[Seat], key: str, terms: Terms) -> None:
    called = _called(seats, key)
    is_team = called and all(
        seat.entry is called[0].entry and not closeness(seat.person, key) for seat in called
    )
    for seat in called if is_team else [_one(called, key)]:
        if seat.team if is_team else seat.own:
            raise UsageError(f"The policy names {seat.label} twice, the second time as {key!r}.")
        seat.own, seat.team = (seat.own, terms) if is_team else (terms, seat.team)


def _called(seats: list[Seat], key: str) -> list[Seat]:
    scored = [(closeness(seat.person, key), seat) for seat in seats]
    whole = [seat for seat in seats if is_entry_called(seat.entry, key)]
    best = max([2 if whole else 1, *(score for score, _ in scored)])
    people = [seat for score, seat in scored if score == best]
    # Canvas files a team under one member's id, which then means that member.
    return people + [seat for seat in whole if all(seat.entry is not p.entry for p in people)]


def _one(seats: list[Seat], key: str) -> Seat:
    if not seats:
        raise UsageError(f"The policy names {key!r}, but nobody in the batch or sheet has that id.")
    if len(seats) > 1:
        raise UsageError(
            f"The policy's {key!r} fits {' and '.join(seat.label for seat in seats)}. "
            f'Use another id, or the one in brackets, as in "batch:{plain(seats[0].entry.id)}".'
        )
    return seats[0]

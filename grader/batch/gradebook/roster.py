"""Joins a batch's entries with a list of the class."""

import re
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

from msgspec.structs import replace

from grader.batch.gradebook import students as student_lists
from grader.batch.gradebook.identity import INTERNAL, Identity, compact, folded, people_of
from grader.batch.gradebook.matching import Match, match
from grader.batch.gradebook.students import Student
from grader.model.batch import Entry, Person
from grader.model.text import plain

NOTE_END = "on the roster."  # of each note that says that someone was not found


@dataclass
class Joined:
    entry: Entry
    matches: list[Match]  # one for each of its people


def with_roster(entries: list[Entry], roster: Path, source: str = "") -> list[Entry]:
    """Adds ids, names and teams' members, and an entry for everyone who handed in nothing.

    `source` is the kind of export. It tells an LMS's own ids from student numbers.
    """
    _, students = student_lists.read(roster)
    joined = join([replace(e, people=people_of(e, source)) for e in entries], students)
    for each in joined:
        each.entry.notes = [*each.entry.notes, *_notes(each)]
    return [each.entry for each in joined] + [each.entry for each in absent(joined, students)]


def join(entries: list[Entry], students: list[Student]) -> list[Joined]:
    groups = defaultdict(list)
    for student in students:
        for group in dict.fromkeys(map(compact, student.groups)):
            groups[group].append(student)
    personal = {compact(each.value) for student in students for each in student.ids}
    teams = [_team(entry, groups, personal) for entry in entries]
    others = [entry for entry, team in zip(entries, teams, strict=True) if not team]
    matches = iter(match([Identity.of(p) for entry in others for p in entry.people], students))
    joined = []
    for entry, team in zip(entries, teams, strict=True):
        if team:
            entry = replace(entry, is_team=True, people=[Person() for _ in team])
        found = [Match([member]) for member in team] or [next(matches) for _ in entry.people]
        joined.append(Joined(_completed(entry, found), found))
    return joined


def absent(joined: list[Joined], students: list[Student]) -> list[Joined]:
    """An entry for each student whom none of these is known to belong to."""
    matches = [found for each in joined for found in each.matches]
    present = {id(found.student) for found in matches}
    possible = {id(student) for found in matches for student in found.candidates}
    taken = {folded(each.entry.id) for each in joined}
    added = []
    for student in students:
        if id(student) not in present and not student.is_test_student:
            person = _merged(Person(), student)
            entry = Entry(id=_new_id(student, taken), name=person.name, people=[person])
            if id(student) in possible:
                entry.notes = ["May have handed in: a submission fits them and someone else."]
            added.append(Joined(entry, [Match([student])]))
    return added


def _team(entry: Entry, groups: dict[str, list[Student]], personal: set[str]) -> list[Student]:
    """Only an entry named like a group is that group's: the column may hold lab sections."""
    are_known = len(entry.people) > 1 or (entry.is_team and entry.people)
    name = compact(entry.name or entry.id)
    if are_known or not name or (name in personal and not entry.is_team):
        return []
    numbered = re.sub(r"^(team|group)(?=\d+$)", "", name)
    return groups.get(name) or groups.get(numbered, [])


def _completed(entry: Entry, matches: list[Match]) -> Entry:
    pairs = list(zip(entry.people, (found.student for found in matches), strict=True))
    people = [_merged(person, student) if student else person for person, student in pairs]
    is_alone = len(people) == 1 and not entry.is_team and pairs[0][1]
    times = [student.submitted_at for _, student in pairs if student and student.submitted_at]
    return replace(
        entry,
        people=people,
        name=people[0].name if is_alone and people[0].name else entry.name,
        submitted_at=max(times, default=entry.submitted_at),
        late=any(student.is_late for _, student in pairs if student) or entry.late,
    )


def _merged(person: Person, student: Student) -> Person:
    ids = [*person.ids, *(each.stored for each in student.ids)]
    return Person(name=plain(student.name, 200) or person.name, ids=list(dict.fromkeys(ids)))


def _new_id(student: Student, taken: set[str]) -> str:
    """The LMS's own if there is one, so that it stays when they hand in after all."""
    ranked = sorted(student.ids, key=lambda each: (each.kind not in INTERNAL, each.kind == "email"))
    text = ranked[0].value if ranked else student.name
    stem = re.sub(r"[^\w@.+-]+", "_", text).strip("._")[:50] or "student"
    chosen, number = stem, 1
    while folded(chosen) in taken:
        number += 1
        chosen = f"{stem}-{number}"
    taken.add(folded(chosen))
    return chosen


def _notes(joined: Joined) -> list[str]:
    if not joined.matches:
        return [f"This team has no members {NOTE_END}"]
    notes = []
    for person, found in zip(joined.entry.people, joined.matches, strict=True):
        if not found.student:
            who = plain(person.name or ", ".join(person.ids), 200)
            problem = "cannot be told from someone else" if found.candidates else "is not"
            notes.append(f"{who} {problem} {NOTE_END}")
    return notes

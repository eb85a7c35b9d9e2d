"""Finds people among the students of a roster or a sheet. If it is unsure, it finds nobody.

A login, an email, or a number of a known kind settles it. Any other number may be equal by chance,
so the name or the rest of the class must confirm it. A name alone comes last.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field

from grader.batch.gradebook.identity import (
    GIVEN,
    INTERNAL,
    Identifier,
    Identity,
    resemble,
    spellings,
)
from grader.batch.gradebook.students import Student


@dataclass
class Match:
    candidates: list[Student] = field(default_factory=list)
    by_name: bool = False
    is_ambiguous: bool = False  # the name may be someone else's too

    @property
    def student(self) -> Student | None:
        is_clear = len(self.candidates) == 1 and not self.is_ambiguous
        return self.candidates[0] if is_clear else None


def match(people: list[Identity], students: list[Student]) -> list[Match]:
    """Two people get the same student only if both have an id of theirs."""
    index = _Index(people, students)
    matches = [index.find(person) for person in people]
    claims = Counter(id(student) for found in matches for student in found.candidates)
    by_id = sum(bool(found.student) and not found.by_name for found in matches)
    for person, found in zip(people, matches, strict=True):
        is_shared = any(claims[id(student)] > 1 for student in found.candidates)
        # Where ids work for the others, someone whose id fails may be a namesake.
        has_id = any(each.kind not in INTERNAL and each.value != person.name for each in person.ids)
        has_failed = has_id and by_id >= len(people) / 2 and all(s.ids for s in found.candidates)
        found.is_ambiguous = found.by_name and (is_shared or has_failed)
    return matches


class _Index:
    def __init__(self, people: list[Identity], students: list[Student]) -> None:
        self._by_key: dict[str, list[tuple[Identifier, Student]]] = defaultdict(list)
        self._by_name: dict[str, list[Student]] = defaultdict(list)
        for student in students:
            names = spellings(student.name)
            for each in student.ids:
                self._by_key[each.key].append((each, student))
                if each.kind == "login" and student.name:  # as some Brightspace sites write it
                    names |= spellings(f"{each.value} {student.name}")
            for name in names:
                self._by_name[name].append(student)
        self._class_size = len(people)
        self._votes = Counter(
            kind for person in people for kind in {hit[1].kind for hit in self._hits(person)}
        )

    def find(self, person: Identity) -> Match:
        hits = list(self._hits(person))
        given = [hit for hit in hits if hit[0].kind == GIVEN]
        same_kind = [hit for hit in hits if _is_proof(hit[0], hit[1]) and hit[0].kind]
        if sure := given or same_kind or [hit for hit in hits if _is_proof(hit[0], hit[1])]:
            return Match(_closest(sure))
        named = _distinct([s for name in spellings(person.name) for s in self._by_name[name]])
        named = [student for student in named if not person.differs_from(student)]
        likely = [hit for hit in hits if self._is_likely(person, *hit)]
        confirmed = [hit for hit in likely if any(hit[2] is student for student in named)]
        if confirmed or (likely and not named):
            return Match(_closest(confirmed or likely))
        # A number and a name that point to different students match neither.
        return Match(_distinct(named + [hit[2] for hit in likely]), by_name=True)

    def _hits(self, person: Identity) -> Iterator[tuple[Identifier, Identifier, Student]]:
        for ours in person.ids:
            for theirs, student in self._by_key.get(ours.key, []):
                kinds = {ours.kind, theirs.kind} - {"", GIVEN}
                if len(kinds) < 2 or not kinds & set(INTERNAL):
                    yield ours, theirs, student

    def _is_likely(
        self, person: Identity, ours: Identifier, theirs: Identifier, student: Student
    ) -> bool:
        """Equal numbers may be chance. The names must agree, or else the rest of the class."""
        if person.differs_from(student):
            return False
        if spellings(person.name) and spellings(student.name):
            return resemble(person.name, student.name)
        if ours.kind == theirs.kind:
            return True
        votes = self._votes[theirs.kind]
        is_internal = ours.kind in INTERNAL or theirs.kind in INTERNAL
        return votes == max(self._votes.values()) and (
            not is_internal or votes > self._class_size / 2
        )


def _is_proof(ours: Identifier, theirs: Identifier) -> bool:
    """Moodle's number is no proof, since for a team it is the group's."""
    return not ours.value.isdigit() or ours.kind == theirs.kind not in ("", "moodle")


def _closest(hits: list[tuple[Identifier, Identifier, Student]]) -> list[Student]:
    """007 is 007 rather than 7."""
    exact = [hit for hit in hits if hit[0].value == hit[1].value]
    return _distinct([hit[2] for hit in exact or hits])


def _distinct(students: list[Student]) -> list[Student]:
    return sorted({id(each): each for each in students}.values(), key=lambda s: s.rows[0].line)

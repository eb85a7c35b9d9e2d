"""Ids of different kinds, and names as different systems write them."""

import re
import unicodedata
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

from grader.model.batch import Entry, Person

# These count up from 1 inside an LMS, so they collide with each other and with student numbers.
# Person.ids keeps them apart as "canvas:1001".
INTERNAL = ("canvas", "moodle", "brightspace")
GIVEN = "given"  # by the policy's same_as: it may stand in any column


class Identifier(NamedTuple):
    kind: str  # one of the above, "number", "login", "email", or "" if it is not known
    value: str

    @classmethod
    def parse(cls, text: str, kind: str = "") -> "Identifier":
        tag, _, rest = text.partition(":")
        if rest and tag in (*INTERNAL, GIVEN):
            return cls(tag, rest)
        return cls("email" if "@" in text else kind, text)

    @property
    def stored(self) -> str:
        return f"{self.kind}:{self.value}" if self.kind in (*INTERNAL, GIVEN) else self.value

    @property
    def key(self) -> str:
        """Spreadsheets drop leading zeros."""
        return self.value.lstrip("0") if self.value.isdigit() else folded(self.value)


@dataclass
class Identity:
    name: str
    ids: list[Identifier]

    @classmethod
    def of(cls, person: Person) -> "Identity":
        ids = [Identifier.parse(text) for text in person.ids if text]
        internal = {each.value for each in ids if each.kind in INTERNAL}
        return cls(person.name, [each for each in ids if each.kind or each.value not in internal])

    def differs_from(self, other: "Identity") -> bool:
        """Whether both have an id of one kind, and not the same."""
        for kind in {each.kind for each in self.ids} - {"", GIVEN}:
            ours, theirs = self._keys(kind), other._keys(kind)
            if theirs and not ours & theirs:
                return True
        return False

    def _keys(self, kind: str) -> set[str]:
        return {each.key for each in self.ids if each.kind == kind}


def people_of(entry: Entry, source: str) -> list[Person]:
    """Copies, in which the LMS's own id is marked as such."""
    alone = [] if entry.is_team else [Person(name=entry.name or entry.id, ids=[entry.id])]
    people = [Person(name=each.name, ids=list(each.ids)) for each in entry.people or alone]
    if source in INTERNAL and len(people) == 1 and entry.id in people[0].ids:
        people[0].ids = list(dict.fromkeys([*people[0].ids, f"{source}:{entry.id}"]))
    return people


def folded(text: str) -> str:
    return unicodedata.normalize("NFKC", text).casefold()


@cache
def words(text: str) -> tuple[str, ...]:
    """In lower case, with no accents or punctuation."""
    bare = re.sub("[\u0300-\u036f'\u2019]", "", unicodedata.normalize("NFKD", text.casefold()))
    return tuple("".join(c if unicodedata.category(c)[0] in "LMN" else " " for c in bare).split())


def compact(text: str) -> str:
    """For comparing headings and names: its words, run together."""
    return "".join(words(text))


def spellings(name: str) -> set[str]:
    """Shared by "First Last", "Last, First" and Canvas's "lastfirst". Empty if it is no name."""
    parts = words(name)[:12]
    if all(part.isdigit() or part == "participant" for part in parts):
        return set()
    return {"".join(parts[cut:] + parts[:cut]) for cut in range(len(parts))}


def resemble(name: str, other: str) -> bool:
    """Near enough to confirm a matching id: a nickname or a second surname may differ."""
    return bool(spellings(name) & spellings(other)) or _has(name, other) or _has(other, name)


def _has(name: str, other: str) -> bool:
    own = words(name)
    wanted = [word for word in words(other) if len(word) > 1 and not word.isdigit()]
    if len(own) == 1:  # it may be several, run together
        return any(own[0].startswith(word) or own[0].endswith(word) for word in wanted)
    return any(word in own for word in wanted)

"""Moodle: NAME_PARTICIPANT_assignsubmission_file, as a folder or in front of each file's name."""

import re
from collections import Counter

from grader.intake.exports.attempts import TEXT_BOX, Attempt, Context, StudentWork
from grader.intake.exports.contents import TopLevel
from grader.model.batch import Entry, Person

_NAME = re.compile(
    r"(?P<name>.*?)(?:_(?P<id>\d+))?_assignsubmission_(?P<plugin>[a-z]+)(?:_(?P<file>.*))?"
)
_TEAM = re.compile(
    r"(?<![^\W\d])(team|group|groupe|gruppe|grupo|gruppo|groep|grupp?a?|[eé]quipe|equipo"
    r"|группа|команда)(?![^\W\d])|小组|小組|グループ",
    re.IGNORECASE,
)


def read_students(top_level: TopLevel, context: Context) -> list[StudentWork]:
    found: dict[tuple[str, str], StudentWork] = {}
    for top, members in top_level.items():
        if match := _NAME.fullmatch(top):
            key = match["name"], match["id"] or ""
            work = found.setdefault(key, _student_work(*key))
            work.export_names.append(top)
            (attempt,) = work.attempts
            if match["plugin"] == "onlinetext":
                attempt.others[:] = [TEXT_BOX]
            else:
                attempt.files += [member.under(match["file"] or "") for member in members]
    if _are_teams(list(found)):
        for work in found.values():
            # The number is then the group's, and Moodle would take it for a participant's.
            work.entry.is_team, work.entry.people = True, []
            work.attempts[0].feedback_prefix = ""
    return list(found.values())


def _student_work(written: str, number: str) -> StudentWork:
    """Some sites put a login or a student number beside the name."""
    parts = written.split("_")
    name = max(reversed(parts), key=lambda part: " " in part)
    person = Person(name=name, ids=[part for part in (number, *parts) if part and part != name])
    prefix = f"{name}_{number}_assignsubmission_file/"
    entry = Entry(id=number or name, name=name, people=[person])
    return StudentWork(entry, [Attempt(feedback_prefix=prefix)])


def _are_teams(keys: list[tuple[str, str]]) -> bool:
    """An assignment has only teams or none, and nothing but their names tells."""
    heads = Counter(name.partition("-")[0] for name, _ in keys if "-" in name)
    if heads.total() == len(keys) and any(
        n > 1 and not _TEAM.fullmatch(h) for h, n in heads.items()
    ):
        return False  # TEAM-NAME: a copy for each member
    has_default_team = any(not number for _, number in keys)
    return has_default_team or sum(bool(_TEAM.search(name)) for name, _ in keys) > len(keys) / 4

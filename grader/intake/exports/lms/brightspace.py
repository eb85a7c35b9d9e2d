"""Brightspace: NUMBER-NUMBER - NAME - TIME, as a folder or in front of each file's name."""

import re
from datetime import datetime

from grader.intake.exports.attempts import Attempt, Context, StudentWork
from grader.intake.exports.contents import TopLevel
from grader.model.batch import Entry, Person
from grader.model.text import plain

INDEX_FILE = "index.html"
_NAME = re.compile(
    r"(?P<id>\d+-\d+) - (?P<name>.+?) - (?P<time>(?:(?! - ).)*?\b20\d\d\b(?:(?! - ).)*)"
    r"(?: - (?P<file>.+))?"
)
# The hour has no padding and no colon: 105 PM is 13:05.
_TIME = re.compile(
    r"(?:(?P<day_first>\d\d?)\.? )?(?P<month>[a-z]{3})[a-z]*\.?,? (?:(?P<day>\d\d?),? )?"
    r"(?P<year>\d{4}),? (?P<hour>\d\d?)[:_.]?(?P<minute>\d\d)(?:\s?(?P<half>[ap])\.?m\.?)?"
)
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_LOGIN = re.compile(r"(\S*[\d@]\S*) (?:- )?(.+)")  # some sites put it before the name


def read_students(top_level: TopLevel, context: Context) -> list[StudentWork]:
    found: dict[str, StudentWork] = {}
    attempts: dict[str, dict[str, Attempt]] = {}
    for top, members in top_level.items():
        if match := _NAME.fullmatch(top):
            key, written = match["id"], match["time"]
            found.setdefault(key, StudentWork(_entry(key, match["name"]))).export_names.append(top)
            prefix = top[: match.start("file")] if match["file"] else f"{top}/"
            attempt = Attempt(_time(written), feedback_prefix=prefix)
            attempt = attempts.setdefault(key, {}).setdefault(written, attempt)
            attempt.files += [member.under(match["file"] or "") for member in members]
    for key, work in found.items():
        work.attempts = sorted(attempts[key].values(), key=lambda a: a.time or datetime.min)
        if unread := [written for written, attempt in attempts[key].items() if not attempt.time]:
            problem = f"The time {plain(unread[0], 100)} cannot be read. Download in English."
            if len(work.attempts) > 1:
                work.entry.refusal = f"There are several attempts, in no known order. {problem}"
            else:
                work.entry.notes.append(problem)
    return list(found.values())


def _entry(key: str, written: str) -> Entry:
    """Nobody documents the two numbers, so only the pair is an id."""
    login = _LOGIN.fullmatch(written)
    name, ids = (login[2], [key, login[1]]) if login else (written, [key])
    return Entry(id=key, name=name, people=[Person(name=name, ids=ids)])


def _time(written: str) -> datetime | None:
    match = _TIME.fullmatch(written.lower())
    if not match:
        return None
    hour, day = int(match["hour"]), int(match["day"] or match["day_first"] or 0)
    if match["half"]:
        hour = hour % 12 + 12 * (match["half"] == "p")
    try:
        month = _MONTHS.index(match["month"]) + 1
        return datetime(int(match["year"]), month, day, hour, int(match["minute"]))
    except ValueError:
        return None

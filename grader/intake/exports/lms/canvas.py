"""Canvas: one flat folder of NAME[_LATE]_USER_ATTACHMENT_FILE."""

import re
from functools import partial

from grader.intake import encoding
from grader.intake.exports.attempts import TEXT_BOX, WEB_LINK, Attempt, Context, StudentWork
from grader.intake.exports.chosen_attempt import ROUTINE
from grader.intake.exports.contents import TopLevel
from grader.intake.exports.named_files import has_name
from grader.intake.file_kinds import could_hold_code, is_archive, is_notebook, is_source
from grader.intake.file_tree import Member
from grader.model.batch import Entry, Person
from grader.model.text import plain

LOSES_TIES = True  # numbers between underscores occur in other LMSs' names too
_REST = r"_(?:\d+_(?P<file>.+)|(?P<other>text|link)\.html)"
_LATE = r"(?P<late>LATE_|late_)?"
_PATTERNS = [
    re.compile(rf"(?P<name>){_LATE}anon_(?P<user>(?!\d+_\d+_)[A-Za-z0-9]+){_REST}"),
    # A group's name can end in a small number of its own, as in team_7.
    re.compile(
        rf"(?P<name>[^ ]*?(?:_\d\d?(?=_(?:LATE_)?\d{{4,}}_\d{{4,}}_))?)_{_LATE}"
        rf"(?P<user>\d+){_REST}"
    ),
]
# What Canvas adds to the name of a file that the student has uploaded before.
_SUFFIX = re.compile(r"-(?:\d{1,3}|[0-9a-f]{8}-[0-9a-f-]{27})(?=(?:\.\w+)*$)")
_MAX_SEARCHED_BYTES = 10 << 20


def read_students(top_level: TopLevel, context: Context) -> list[StudentWork]:
    found: dict[tuple[str, str], StudentWork] = {}
    for top, members in top_level.items():
        match = next(filter(None, (pattern.fullmatch(top) for pattern in _PATTERNS)), None)
        if not match:
            continue
        name, user, is_late = match["name"], match["user"], bool(match["late"])
        entry = Entry(id=user, name=name, people=[Person(name=name, ids=[user])], late=is_late)
        work = found.setdefault((name, user), StudentWork(entry, [Attempt()]))
        work.export_names.append(top)
        (attempt,) = work.attempts
        if work.entry.late != is_late:
            work.entry.refusal = "Only some files are marked late. Were two downloads mixed?"
        if match["other"]:
            attempt.others.append(TEXT_BOX if match["other"] == "text" else WEB_LINK)
            continue
        attempt.files += [member.under(match["file"]) for member in members]
        if not attempt.feedback_prefix or could_hold_code(top):
            attempt.feedback_prefix = top[: match.start("file")]
        attempt.load = partial(_restored, attempt.files, work.entry, context)
    # Numbers that most names share are a date or a course, not users.
    users = {user for _, user in found}
    return list(found.values()) if len(users) > len(found) / 2 else []


def _restored(files: list[Member], entry: Entry, context: Context) -> list[Member]:
    """Removes Canvas's suffix only where the plain name is asked for: part-1.py may be meant."""
    unsuffixed = {member.path: _SUFFIX.sub("", member.path, count=1) for member in files}
    if all(old == new for old, new in unsuffixed.items()):
        return files
    code = _code(files)
    restored = []
    for member in files:
        old, new = member.path, unsuffixed[member.path]
        is_free = list(unsuffixed.values()).count(new) == 1 and "/" not in old
        if old != new and is_free and _is_meant(old, new, context, code):
            note = f"{ROUTINE}{plain(old, 200)} as {plain(new, 200)}."
            entry.notes += [] if note in entry.notes else [note]
            member = member._replace(path=new)
        restored.append(member)
    return restored


def _code(files: list[Member]) -> str:
    texts, room = [], _MAX_SEARCHED_BYTES
    for member in sorted(files, key=lambda member: member.size):
        is_text = is_source(member.path, member.size) or is_notebook(member.path)
        if is_text and (room := room - member.size) >= 0:
            texts.append(encoding.decoded(member.read()))
    return "\n".join(texts)


def _is_meant(old: str, new: str, context: Context, code: str) -> bool:
    asked_for = (context.wanted_file, *context.named.code, *context.named.documents)
    if any(has_name(old, name) for name in asked_for):
        return False
    if any(has_name(new, name) for name in asked_for) or is_archive(new):
        return True
    stem = re.escape(new.partition(".")[0])
    return old not in code and bool(re.search(rf"\b{stem}\b(?!-\d)", code))

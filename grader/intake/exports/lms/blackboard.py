"""Blackboard: TITLE_USER_attempt_TIME_FILE, and a receipt TITLE_USER_attempt_TIME.txt."""

import os
import re
from collections import Counter
from contextlib import suppress
from datetime import datetime
from itertools import pairwise

from grader.intake.exports.attempts import TEXT_BOX, Attempt, Context, StudentWork
from grader.intake.exports.contents import TopLevel, text_of
from grader.intake.file_tree import Member
from grader.model.batch import Entry, Person
from grader.model.errors import UsageError

# The word "attempt" and the receipt's labels may be translated.
_NAME = re.compile(
    r"(?P<head>.+?_.+?)_(?P<word>[^\W\d_]+)_(?P<time>\d{4}(?:-\d\d){5})(?:\.txt|_(?P<file>.+))"
)
_WHO = re.compile(r"[^:：\n]*[:：] *(?P<name>.*?)(?: *\((?P<user>[^()\n]+)\))? *(?:\n|$)")  # noqa: RUF001
_INDENTED_VALUE = re.compile(r"^[ \t]++[^:\n]+: *+(.+)$", re.MULTILINE)
_MAX_RECEIPT_BYTES = 1 << 20


def read_students(top_level: TopLevel, context: Context) -> list[StudentWork]:
    matches = [match for top in top_level if (match := _NAME.fullmatch(top))]
    words = {"attempt"} | {match["word"] for match in matches if not match["file"]}
    grouped: dict[str, dict[datetime, list[re.Match[str]]]] = {}
    for match in matches:
        with suppress(ValueError):
            time = datetime.strptime(match["time"], "%Y-%m-%d-%H-%M-%S")
            if match["word"] in words:
                grouped.setdefault(match["head"], {}).setdefault(time, []).append(match)
    found, receipts = dict[str, StudentWork](), dict[str, str]()
    for head, attempts in grouped.items():
        found[head] = work = StudentWork(Entry(id=head))
        for time, names in sorted(attempts.items()):
            receipt = "".join(_text(top_level[n.string][0]) for n in names if not n["file"])
            receipts[head] = receipt or receipts.get(head, "")
            work.attempts.append(_attempt(time, names, receipt, top_level))
            work.export_names += [name.string for name in names]
    title = _title(receipts)
    for head, work in found.items():
        work.entry = _entry(head.removeprefix(title), receipts[head])
    return list(found.values())


def _text(receipt: Member) -> str:
    with suppress(UsageError):  # the names of the files will do without it
        if receipt.size <= _MAX_RECEIPT_BYTES:
            return text_of(receipt.read())
    return ""


def _attempt(
    time: datetime, names: list[re.Match[str]], receipt: str, top_level: TopLevel
) -> Attempt:
    """The receipt ends with each file's own name, followed by its name in the export."""
    values = map(str.rstrip, _INDENTED_VALUE.findall(receipt))
    originals = {stored: own for own, stored in pairwise(values)}
    files = [
        member.under(re.split(r"[/\\]", originals.get(name.string) or name["file"])[-1])
        for name in names
        if name["file"]
        for member in top_level[name.string]
    ]
    return Attempt(time, files, [] if files else [TEXT_BOX])


def _title(receipts: dict[str, str]) -> str:
    """The assignment's title and the _ after it. Titles and usernames can both hold a _."""
    titles = Counter[str]()
    for head, receipt in receipts.items():
        who = _WHO.match(receipt)
        if who and head.endswith(f"_{who['user']}"):
            titles[head.removesuffix(who["user"])] += 1
    shared = os.path.commonprefix(list(receipts))  # noqa: RUF071  not paths
    return titles.most_common(1)[0][0] if titles else shared[: shared.rfind("_") + 1]


def _entry(user: str, receipt: str) -> Entry:
    who = _WHO.match(receipt)
    if who and who["name"] and not who["user"]:
        return Entry(id=user, name=who["name"], is_team=True)
    name, user = (who["name"], who["user"] or user) if who else ("", user)
    return Entry(id=user, name=name, people=[Person(name=name, ids=[user])])

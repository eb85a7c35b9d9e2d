"""Gradescope: a folder submission_NUMBER each, and submission_metadata.yml to say whose it is."""

import base64
import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from typing import Any

from grader.intake.exports.attempts import Attempt, Context, StudentWork
from grader.intake.exports.contents import TopLevel, is_folder, text_of
from grader.intake.file_tree import Member
from grader.model.batch import Entry, Person
from grader.model.errors import UsageError
from grader.model.text import plain

INDEX_FILE = "submission_metadata.yml"
_FOLDER = re.compile(r"submission_\d+")
_UNUSED = {":results", ":history"}  # nearly all of the file
_SHAPE = f"{INDEX_FILE} does not list submissions as Gradescope does. Export them again."


def read_students(top_level: TopLevel, context: Context) -> list[StudentWork]:
    if INDEX_FILE not in top_level:
        return []
    records = _records(top_level[INDEX_FILE][0])
    folders = {n for n in top_level if _FOLDER.fullmatch(n) and is_folder(top_level[n])}
    names = records.keys() | folders
    return [_student_work(name, records.get(name) or {}, top_level) for name in sorted(names)]


def _student_work(name: str, record: Any, top_level: TopLevel) -> StudentWork:
    try:
        people = [_person(submitter) for submitter in record.get(":submitters") or []]
        written = record.get(":created_at", "").strip()
    except (AttributeError, TypeError) as error:
        raise UsageError(f"{_SHAPE} See {plain(name, 100)}.") from error
    # The folder's number changes with every resubmission; who handed it in does not.
    key = "+".join(sorted(person.ids[0] for person in people if person.ids))
    names = ", ".join(person.name for person in people if person.name)
    entry = Entry(id=key or name, name=names, people=people, is_team=len(people) > 1)
    if not people:
        entry.notes.append(f"{INDEX_FILE} does not say whose this is.")
    if name not in top_level:
        entry.refusal = f"{INDEX_FILE} lists {plain(name, 100)}, but the export has no such folder."
    time = None
    with suppress(ValueError):
        time = datetime.fromisoformat(re.sub(r" (?=Z|[+-]\d)", "", written.replace("UTC", "Z")))
    if written and not time:
        entry.notes.append(f"The time {plain(written, 100)} cannot be read.")
    return StudentWork(entry, [Attempt(time, top_level.get(name, []))], [name])


def _person(submitter: Any) -> Person:
    name, *ids = (submitter.get(key, "").strip() for key in (":name", ":sid", ":email"))
    return Person(name=name, ids=list(filter(None, ids)))


def _records(metadata: Member) -> dict[str, Any]:
    """Every value stays text, since YAML would read the id 0123 as 83."""
    import yaml  # of the batch extra

    if metadata.problem:
        raise UsageError(f"{INDEX_FILE} {metadata.problem}.")
    loader = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
    try:
        events = yaml.parse(metadata.read(), loader)
        starts = (event for event in events if isinstance(event, yaml.NodeEvent))
        records = _value(next(starts, None), events, {})
    except (yaml.YAMLError, ValueError, TypeError, RecursionError) as error:
        reason = plain(" ".join(str(error).split()), 300)
        raise UsageError(f"{INDEX_FILE} is damaged: {reason}. Export again.") from error
    if not isinstance(records, dict):
        raise UsageError(_SHAPE)
    return records


def _value(first: Any, events: Iterator[Any], anchors: dict[str, Any]) -> Any:
    """Built from the parser's events, so that what is unused can be dropped on the way."""
    import yaml

    value: Any = None
    if isinstance(first, yaml.AliasEvent):
        return anchors.get(first.anchor or "", "")
    if isinstance(first, yaml.ScalarEvent):
        value = "" if not first.style and first.value in ("~", "null") else first.value
        is_binary = (first.tag or "").endswith("binary")
        value = text_of(base64.b64decode(value) if is_binary else value.encode())
    elif isinstance(first, yaml.CollectionStartEvent):
        is_mapping, items = isinstance(first, yaml.MappingStartEvent), list[Any]()
        while not isinstance(event := next(events), yaml.CollectionEndEvent):
            item = _value(event, events, anchors)
            items.append("" if is_mapping and len(items) % 2 and items[-1] in _UNUSED else item)
        value = dict(zip(items[::2], items[1::2], strict=True)) if is_mapping else items
    if first and first.anchor:
        anchors[first.anchor] = value
    return value

"""What every kind of export is read into: who handed in which files, and when."""

from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

from grader.intake.exports.named_files import NO_NAMES, NamedFiles
from grader.intake.file_tree import Member
from grader.model.batch import Entry

TEXT_BOX, WEB_LINK = "a text box", "a link"


class Context(NamedTuple):
    wanted_file: str  # without its folder
    scratch: Path  # lasts as long as the export is open
    other_work: Collection[str] = ()  # the names of the other assignments' folders and files
    named: NamedFiles = NO_NAMES

    def is_other_work(self, path: str) -> bool:
        return any(part in self.other_work for part in path.split("/"))


@dataclass
class Attempt:
    time: datetime | None = None
    files: list[Member] = field(default_factory=list)  # by the student's own paths
    others: list[str] = field(default_factory=list)  # what is not a file, such as TEXT_BOX
    feedback_prefix: str = ""
    commit: str = ""
    # Gives the files in place of `files`, where listing them is slow. Called only if it is chosen.
    load: Callable[[], list[Member]] | None = None
    # For a commit: equal for all commits that hold the same work on this assignment.
    work: Callable[[], object] | None = None


@dataclass
class StudentWork:
    """All that one student or team handed in."""

    entry: Entry  # its id is made safe and unique later
    attempts: list[Attempt] = field(default_factory=list)  # the oldest first
    export_names: list[str] = field(default_factory=list)  # those that it accounts for

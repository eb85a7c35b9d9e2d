"""Reads the labels of a corpus, grades its entries and compares the two.

An entry is ASSIGNMENT/LANGUAGE/NAME.py or .cu, which is handed in under the assignment's file name,
or a folder NAME/, which is handed in as it is. Its first line is its label:

    # expect: wrong-result score=0 says="one step short"

    right        80 points, 20 unmeasured and no error
    a code       it loses points, and this is its first error, at a blamed line
    score=N      exactly this score
    says=TEXT    that finding holds this text
    also=A,B     the only further errors that it may have, besides its code at other blamed lines
    advice=CODE  this advice, at a blamed line
    hangs        never run it on a real GPU

Each line that would be fair to blame ends in `# blame` or `// blame`. The table of codes says which
line that is; for a race or a missing wait, either half will do.
"""

import re
import shlex
import shutil
import tempfile
from dataclasses import dataclass
from pathlib import Path

from grader.checks.calling.context import Options
from grader.checks.grading import grade
from grader.course import lookup

CORPUS = Path(__file__).parents[1] / "corpus"
SEED = 7
FULL_MARKS = (80, 20)  # the score and the unmeasured points, without a GPU
ENDLESS_TIME_SCALE = 0.5

_LABEL = re.compile(r"(?:#|//) expect: (.+)")
_BLAME = re.compile(r"(?:#|//) blame$")
_EITHER_LINE = {"race", "missing-sync"}


@dataclass(frozen=True)
class Entry:
    path: Path  # ASSIGNMENT/LANGUAGE/NAME, a file or a folder
    blamed: frozenset[tuple[str, int]]
    code: str  # or "right"
    score: str = ""
    says: str = ""
    also: str = ""
    advice: str = ""
    hangs: bool = False

    @property
    def assignment(self):
        return self.path.parent.parent.name

    @property
    def language(self):
        return self.path.parent.name

    @property
    def name(self):
        return f"{self.assignment}/{self.language}/{self.path.stem}"

    @property
    def is_right(self):
        return self.code == "right"

    def hand_in(self, folder):
        """Copies it to a new folder, as a student would name it."""
        folder.mkdir()
        for name, source in _files(self.path).items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(source, folder / name)
        return folder

    def grade(self, time_scale=1):
        """On the virtual GPU, in a worker of its own."""
        time_scale *= ENDLESS_TIME_SCALE if self.code == "timeout" else 1
        options = Options(device="virtual", seed=SEED, time_scale=time_scale)
        with tempfile.TemporaryDirectory(prefix="grade-corpus-") as scratch:
            folder = self.hand_in(Path(scratch, "submission"))
            return grade(lookup.find(self.assignment), folder, options)

    def has_fair_mark(self, result):
        if result.has_fault:
            return False
        if self.is_right:
            return (result.score, result.unmeasured) == FULL_MARKS and not errors(result)
        return result.lost > 0 and result.score < FULL_MARKS[0]

    def has_code_and_line(self, result):
        return any(self._points_at(first, self.code) for first in errors(result)[:1])

    def misses(self, result):
        """Each way in which the findings or the exact score differ from the label."""
        found = []
        first, *others = errors(result) or [None]
        if self.score and result.score != float(self.score):
            found.append(f"the score is {result.score:g}, not {self.score}")
        if self.advice and not any(self._points_at(f, self.advice) for f in result.findings):
            found.append(f"no {self.advice} advice at {self._lines}")
        if self.is_right:
            return found
        if not self.has_code_and_line(result):
            found.append(f"the first error is not {self.code} at {self._lines}")
        elif self.says.lower() not in f"{first.message} {first.hint}".lower():
            found.append(f"the finding does not say {self.says!r}")
        for other in others:
            if other.code not in self.also.split(",") and not self._points_at(other, self.code):
                found.append(f"a further error, {other.code} at {other.file}:{other.line}")
        return found

    @property
    def _lines(self):
        return " or ".join(f"{file}:{line}" for file, line in sorted(self.blamed)) or "no line"

    def _points_at(self, finding, code):
        if finding.code != code:
            return False
        if not self.blamed:
            return finding.line is None
        related = finding.related if code in _EITHER_LINE else None
        return (finding.file, finding.line) in self.blamed or related in self.blamed


def entries(folder=CORPUS):
    paths = sorted(folder.glob("*/*/*"))
    return [_read(path) for path in paths if path.name != "__pycache__"]


def errors(result):
    return [finding for finding in result.findings if finding.severity == "error"]


def describe(result):
    lines = [f"{result.score:g} points, {result.unmeasured:g} unmeasured"]
    lines += [f"{f.severity} {f.code} at {f.file}:{f.line}: {f.message}" for f in result.findings]
    lines += [f"{check.id}: {check.message}" for check in result.checks if check.reason == "fault"]
    return lines


def _files(path):
    if path.is_file():
        name = Path(lookup.find(path.parent.parent.name).settings.file)
        return {name.with_suffix(path.suffix).name: path}
    files = (file for file in path.rglob("*") if file.is_file() and file.suffix != ".pyc")
    return {file.relative_to(path).as_posix(): file for file in files}


def _read(path):
    texts = {name: file.read_text().split("\n") for name, file in _files(path).items()}
    labels = [match[1] for lines in texts.values() if (match := _LABEL.match(lines[0]))]
    if len(labels) != 1:
        raise ValueError(f"{path} needs one first line of the form `# expect: CODE`.")
    code, *words = shlex.split(labels[0])
    details = {key: value or True for key, _, value in (word.partition("=") for word in words)}
    blamed = frozenset(
        (name, number)
        for name, lines in texts.items()
        for number, line in enumerate(lines, 1)
        if _BLAME.search(line)
    )
    return Entry(path, blamed, code, **details)

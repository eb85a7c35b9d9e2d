"""A submission as copydetect's fingerprints, which ignore names, comments and layout."""

import importlib
import importlib.util
import re
import sys
from collections.abc import Iterator
from functools import cache
from types import ModuleType
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from grader.intake import file_kinds
from grader.intake.submission import Submission
from grader.model.finding import Location
from grader.model.script import KERNEL_SUFFIXES

RUN = 25  # the shortest match, in characters once every name is one letter
MAX_CHARACTERS = 50_000  # of a submission; the graded file comes first

_LONG_STRING = re.compile(r"""[rRfF]{0,2}(\"\"\"|''')(?P<text>.*?)\1""", re.DOTALL)
_NO_WORK = re.compile(r"^[ \t]*(?:import |from \S+ import |[%!]).*", re.MULTILINE)
_WRITTEN_FILE = re.compile(r"\s*%%(?:write)?file (.*)")

Hashes = NDArray[np.int64]


class Fingerprint(NamedTuple):
    hashes: Hashes  # of the run that starts at each character
    places: list[Location]  # of each character

    def lines(self, matched: Hashes) -> list[Location]:
        """Those that these runs lie on."""
        starts = np.flatnonzero(np.isin(self.hashes, matched))
        covered = np.unique(starts[:, None] + np.arange(RUN))
        return list(dict.fromkeys(self.places[position] for position in covered))


def of(submission: Submission) -> Fingerprint:
    tools = _copydetect()
    filtered, places = "", list[Location]()
    for start, language, text in _pieces(submission):
        # Pygments drops leading blank lines, and copydetect counts from what is left.
        body = text.lstrip("\n")
        code, removed = tools.filter_code(body, "", language)
        positions = np.arange(len(code))
        shifts = np.maximum.accumulate(removed[:, 1])
        ends = np.append(shifts, len(body.rstrip("\n")) + 1 - len(code))
        positions += ends[np.searchsorted(removed[:, 0], positions)]
        breaks = [match.start() for match in re.finditer("\n", body)]
        numbers = start.line + len(text) - len(body) + np.searchsorted(breaks, positions)
        filtered += code
        places += [Location(start.file, number) for number in numbers.tolist()]
    return Fingerprint(tools.hashed_kgrams(filtered, RUN).astype(np.int64), places)


def _pieces(submission: Submission) -> Iterator[tuple[Location, str, str]]:
    """Where each starts, its language and its text. A kernel in a string is code too."""
    sources, room = submission.sources(), MAX_CHARACTERS
    for name in submission.given:  # the course's own, which everybody has
        sources.pop(name, None)
    kernels = []
    for name in sorted(sources, key=lambda name: not name.startswith(submission.entry)):
        written = _WRITTEN_FILE.match(sources[name])
        file = (written[1].strip(" \"'") if written else name).lower()
        if (file_kinds.is_data(file) and name != submission.entry) or file.endswith(".ptx"):
            continue
        text = _NO_WORK.sub("", sources[name][:room])
        room -= min(room, len(sources[name]))
        is_included = (
            submission.native and not file_kinds.is_python(file) and name in submission.files
        )
        if file.endswith(tuple(KERNEL_SUFFIXES)) or (is_included and name not in submission.shown):
            kernels.append((Location(name, 1), "cuda", text))
            continue
        for string in _LONG_STRING.finditer(text):
            if ";" in string["text"] and "{" in string["text"]:
                line = 1 + text.count("\n", 0, string.start())
                kernels.append((Location(name, line), "cuda", string["text"]))
        yield Location(name, 1), "python", _LONG_STRING.sub(_line_breaks, text)
    yield from kernels


def _line_breaks(match: re.Match[str]) -> str:
    return "\n" * match[0].count("\n")


@cache
def _copydetect() -> ModuleType:
    """Its tools alone: importing the package would start Matplotlib, for a report of its own."""
    spec = importlib.util.find_spec("copydetect")
    if spec is None:
        raise ModuleNotFoundError("No module named 'copydetect'", name="copydetect")
    sys.modules["_copydetect"] = importlib.util.module_from_spec(spec)
    return importlib.import_module("_copydetect.utils")

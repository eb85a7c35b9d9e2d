"""Says which file solves which starter file, and refuses to guess between two."""

import difflib
import re
from collections.abc import Callable, Iterator
from pathlib import Path, PurePosixPath

from grader.intake import encoding
from grader.intake.file_kinds import is_code, is_native
from grader.model.errors import UsageError

WORD = r"(?:solutions?|soln?|solved)"
MARK = re.compile(rf"^{WORD}[_.-]|[_.-]{WORD}$|(?-i:(?<=[a-z0-9])Solution$)", re.IGNORECASE)
_MIN_LIKENESS = 0.5  # of a solution and a starter file that has another name

Paths = dict[str, Path]  # by their names in a submission


def paired(offered: Paths, starter: Paths) -> dict[str, str]:
    """For each starter file, the name of its solution."""
    pairs: dict[str, str] = {}
    for own, names in candidates(offered, starter).items():
        changed = [name for name in names if differs(offered[name], starter[own])]
        if is_code(own):
            require_one(starter[own], [offered[name] for name in changed])
        name = (changed or names)[0]
        if other := next((each for each in pairs if pairs[each] == name), None):
            raise UsageError(
                f"{offered[name]} could solve {starter[other]} or {starter[own]}. "
                "Give it the name of the file that it solves, or move the other away."
            )
        pairs[own] = name
    return pairs


def require_one(own: Path, solutions: list[Path]) -> None:
    for other in (path for path in solutions[1:] if differs(path, solutions[0])):
        raise UsageError(
            f"Both {solutions[0]} and {other} could be the solution of {own}. "
            "Choose with --solution PATH, or move one away."
        )


def candidates(offered: Paths, starter: Paths) -> dict[str, list[str]]:
    """For each starter file. Names decide, and only if they show no change does the text."""
    found: dict[str, list[str]] = {}
    keys: list[Callable[[PurePosixPath], object]] = [
        lambda path: path,
        lambda path: path.name,
        lambda path: (path.stem, _language(path.name)),
    ]
    left = list(offered)
    for key in keys:
        free = [own for own in starter if own not in found]
        for name in list(left):
            fitting = [own for own in free if key(PurePosixPath(own)) == key(_unmarked(name))]
            fitting = [name] if name in free else fitting
            if len(fitting) == 1:
                found.setdefault(fitting[0], []).append(name)
                left.remove(name)
    pairs = ((own, name) for own in found if is_code(own) for name in found[own])
    if any(differs(offered[name], starter[own]) for own, name in pairs):
        return found
    return found | _by_likeness({name: offered[name] for name in left if is_code(name)}, starter)


def _by_likeness(offered: Paths, starter: Paths) -> dict[str, list[str]]:
    close: dict[str, list[str]] = {}
    lone: dict[str, list[str]] = {}  # the only starter file of its kind
    for name, path in offered.items():
        alike = [own for own in starter if _language(own) == _language(name)]
        for own in (own for own in alike if _likeness(starter[own], path) >= _MIN_LIKENESS):
            close.setdefault(own, []).append(name)
        if len(same := [o for o in alike if Path(o).suffix == path.suffix] or alike) == 1:
            lone.setdefault(same[0], []).append(name)
    return close or lone


def text_of(path: Path) -> str:
    return encoding.decoded(path.read_bytes())


def differs(first: Path, second: Path) -> bool:
    """Line ends, blank lines and the encoding do not count."""
    if first.read_bytes() == second.read_bytes():
        return False
    return list(_lines(first)) != list(_lines(second))


def _lines(path: Path) -> Iterator[str]:
    return (line.rstrip() for line in text_of(path).split("\n") if line.strip())


def _language(name: str) -> str:
    """A solution in CUDA C may come from starter code in C or C++."""
    return "C" if is_native(name) else PurePosixPath(name).suffix


def _unmarked(name: str) -> PurePosixPath:
    path = PurePosixPath(name)
    return path.with_stem(MARK.sub("", path.stem) or path.stem)


def _likeness(first: Path, second: Path) -> float:
    return difflib.SequenceMatcher(None, list(_lines(first)), list(_lines(second))).ratio()

"""The other files of a submission that its graded file needs."""

import itertools
import os
import re
import shutil
import subprocess
from pathlib import Path
from typing import NamedTuple

from grader.model import c_text
from grader.model.script import HEADER_SUFFIXES, PROGRAM_SUFFIXES

_MAX_FOLDERS = 100  # a program under `grade run` may lie in a home folder
_MAX_FILES = 200


class OtherFile(NamedTuple):
    path: Path
    is_c: bool  # and not C++, whatever its suffix


def header_folders(root: Path) -> list[Path]:
    """The nearest to the top first."""
    return list(dict.fromkeys(path.parent for path in _files(root, HEADER_SUFFIXES)))


def named(root: Path, names: set[str]) -> list[Path]:
    suffixes = tuple(name.lower() for name in names)
    return [path for path in _files(root, suffixes) if path.name in names] if names else []


def providing(symbol: str, entry: Path, root: Path) -> OtherFile | None:
    """The file that seems to define it. Of several, a copy usually has the longer name."""
    paths = _files(root, PROGRAM_SUFFIXES)
    if paths == [entry]:  # as is usual, and the race detector's build lacks many symbols
        return None
    name = demangled(symbol).rpartition("::")[2].lstrip("~")
    texts = {path: path.read_text(errors="replace") for path in paths}
    included = {Path(name).name for text in texts.values() for name in c_text.included(text)}
    # A variable, or a constructor with its initialisers.
    other = re.compile(
        rf"^(?!extern\b(?! \"))\w[^;(\n]*\b{re.escape(name)}\b[^;\n]*(=|:|[^)];)", re.M
    )
    able = [
        path
        for path, text in texts.items()
        if path != entry and path.name not in included
        if c_text.definition(text, name) or other.search(c_text.without_comments(text))
    ]
    best = min(able, key=lambda path: (path.parent != entry.parent, len(str(path))), default=None)
    return OtherFile(best, best.suffix == ".c" and not symbol.startswith("_Z")) if best else None


def demangled(symbol: str) -> str:
    if not (program := shutil.which("c++filt")):
        return symbol
    said = subprocess.run([program, "--no-params", symbol], capture_output=True, text=True)
    return re.sub(r"\[abi:\w+\]|<.*>", "", said.stdout).split()[-1]


def _files(root: Path, suffixes: tuple[str, ...]) -> list[Path]:
    found = []
    for folder, folders, names in itertools.islice(os.walk(root), _MAX_FOLDERS):
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        found += [Path(folder, name) for name in sorted(names) if name.lower().endswith(suffixes)]
    return sorted(filter(Path.is_file, found), key=lambda path: len(path.parts))[:_MAX_FILES]

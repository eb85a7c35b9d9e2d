"""The tables [files] and [build] of an assignment, and the files that the course gives."""

import re
import shlex
from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path, PurePosixPath

import msgspec

from grader.intake.file_kinds import is_code
from grader.model.errors import UsageError

GIVEN = "given"  # the folder, beside assignment.toml
MAX_GIVEN_BYTES = 64 << 20
_TAKES_VALUE = re.compile(
    r"-[ILDUlox]|-X\w+|--[\w-]+|-(std|arch|code|gencode|ccbin|include|isystem|iquote|maxrregcount"
    r"|rdc|ftz|fmad|prec-\w+|cudart|default-stream|diag-\w+|Werror)"
)


class FileSettings(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    student: tuple[str, ...]
    given: tuple[str, ...] | None = None  # patterns; by default, all in the folder

    def __post_init__(self) -> None:
        if not self.student:
            raise ValueError('student must name a file, as in student = ["kernel.cu"]')
        for key, names in (("student", self.student), ("given", self.given or ())):
            for name in names:
                parts = name.split("/")
                if "\\" in name or {"", ".", ".."} & set(parts) or not name.isprintable():
                    raise ValueError(f'{key} has "{name}". Write a path such as "src/kernel.cu"')
        for name in self.student:
            if re.search(r"[*?\[]", name):
                raise ValueError(f'student has the pattern "{name}". Name each file')
            if name in (self.given or ()):
                raise ValueError(f"{name} is both in student and in given. Take it out of one")


def require_options(flags: Sequence[str]) -> None:
    """A compiler takes any other word for a file, and then fails for every student."""
    for before, word in pairwise(["", *shlex.split(" ".join(flags))]):
        if re.search(r"[^\S ]-", word):
            raise ValueError(f'[build] flags has a no-break space in "{word}". Type it again')
        is_macro = re.match(r"[A-Z]\w*=", word) and before not in ("-D", "--define-macro")
        is_value = _TAKES_VALUE.fullmatch(before) and not is_macro
        if not (word.startswith("-") or is_value or word.endswith((".a", ".so", ".o"))):
            bare = re.sub(r"^[^\w$./]+", "", word)  # a word processor's dash
            dash = "-D" if is_macro and not bare.startswith("D") else "-"
            fix = "List it in sources" if is_code(word) else f'Did you mean "{dash}{bare}"?'
            fix = "Write out its value" if "$" in word else fix
            raise ValueError(f'[build] flags has "{word}", which is no option. {fix}')


def given_paths(assignment_folder: Path, files: FileSettings) -> dict[str, Path]:
    """By their names in a submission. A pattern that matches a folder takes all that it holds."""
    folder, found = assignment_folder / GIVEN, dict[str, Path]()
    for pattern in ("*",) if files.given is None else files.given:
        matches = sorted(folder.glob(pattern))
        if not matches and files.given:
            raise UsageError(
                f'[files] given has "{pattern}", but nothing in {folder} matches it. '
                "Put the file there, or take it out of the list."
            )
        for path in (inner for match in matches for inner in (match, *sorted(match.rglob("*")))):
            name = PurePosixPath(path.relative_to(folder).as_posix())
            is_litter = any(part[0] == "." or part == "__pycache__" for part in name.parts)
            if path.is_file() and not is_litter and str(name) not in files.student:
                found[str(name)] = path
    if sum(path.stat().st_size for path in found.values()) > MAX_GIVEN_BYTES:
        raise UsageError(
            f"The files in {folder} are over the limit of {MAX_GIVEN_BYTES >> 20} MB. "
            "Let the checks make large inputs."
        )
    return found

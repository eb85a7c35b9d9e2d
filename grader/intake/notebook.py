"""A Jupyter or Colab notebook as plain Python, cell by cell, with every line where it was.

Lines for IPython or the shell (`%magic`, `!command`) are replaced by `pass` and listed as skipped.
Magics that only wrap code, such as `%time`, leave that code. A `%%writefile` or `%%cuda` cell
becomes a Write, from which the file can be made.
"""

import ast
import posixpath
import re
import warnings
from typing import NamedTuple

import msgspec

from grader.intake import ipynb
from grader.model import c_text
from grader.model.codes import Code
from grader.model.finding import Finding, Location
from grader.model.script import Cell, Origin, cell_name

# A line for IPython: `%magic rest`, `!command`, either of them assigned, or a request for help.
_SPECIAL = re.compile(
    r"(\s*)(?:([\w, .]+?)\s*=\s*)?"
    r"(?:%%?(\w+)|(!|(?=(?:pip3?|conda|ls|cat|cd|mkdir) ))|\?|(?=[\w.]+\?+\s*$))(.*)"
)
_CUDA_MAGICS = ("cuda", "cu", "cuda_group_save")  # of nvcc4jupyter, and of its forerunner
_CUDA_NAME = re.compile(r"(?:^|\s)(?:-n|--name)[ =]+[\"']?([\w.-]+)")
_CELL_MAGIC = re.compile(r"\s*%%(\w+)(.*)")
_OPTIONS = re.compile(r"\s*(?:-[nrp]\s*\d+\s+|--?[a-zA-Z][\w-]*\s+)*")
_WRAPPERS = {"time", "timeit", "prun", "capture"}  # these run the code that they are given
_COLAB_FOLDER = "/content/"
_HARMLESS = {"matplotlib", "load_ext", "reload_ext", "autoreload", "config"}
_SETTING_NAMES = {"run", "load", "loadpy", "store", "pylab", "cython", "aimport", "nbimport"}
_ONLY_ASKS = re.compile(
    r"(nvidia-smi|clinfo|ls|lscpu|cat|head|tail|echo|pwd|free|df|uname|which|date|whoami|nproc)\b"
    r"|\S+ (--version|-V|list|show|freeze)\b"
)
_INSTALLS = re.compile(r"(uv )?(pip3?|conda|mamba)\b")


class Reason(NamedTuple):
    """Why a line is left out."""

    message: str
    may_cause: tuple[str, ...]  # the exceptions that can follow from leaving it out


_NO_MODULE = ("ModuleNotFoundError", "ImportError")
_MISSING = (*_NO_MODULE, "FileNotFoundError", "OSError")
_QUERY = Reason("This only asks about the machine or its files, and was not run.", ())
_INSTALL = Reason("This installs packages, and was not run.", _NO_MODULE)
_SHELL = Reason("This is for the shell or for IPython, so it was not run.", _MISSING)
_MAGIC = Reason(
    "This is for IPython, so it was not run and defined nothing.", (*_MISSING, "NameError")
)


class SkippedLine(NamedTuple):
    file: str  # or cell
    line: int
    reason: Reason

    def finding(self) -> Finding:
        advice = Finding(code=Code.SKIPPED_COMMAND, message=self.reason.message)
        return advice.at(Location(self.file, self.line))


class _Magic(NamedTuple):
    name: str
    options: str
    first_line: int  # of the body
    body: str


class Write(NamedTuple):
    """A cell that begins with %%writefile, or that a magic hands to nvcc."""

    cell: str
    first_line: int
    path: str
    appends: bool
    text: str

    @property
    def python(self) -> str:
        opened = f"open({self.path!r}, {'a' if self.appends else 'w'!r}, encoding='utf-8')"
        return f"with {opened} as _: _.write({self.text!r})"


class Notebook(NamedTuple):
    cells: list[Cell]
    shown: dict[str, str]  # each cell's text as the student wrote it, by name
    skipped: list[SkippedLine]
    writes: list[Write]

    def written_files(self, folder: str) -> tuple[dict[str, str], dict[str, list[Origin]]]:
        """The text of each file that it writes, and which cells that text stands in."""
        texts: dict[str, str] = {}
        origins: dict[str, list[Origin]] = {}
        for write in self.writes:
            path = posixpath.normpath(write.path.removeprefix(_COLAB_FOLDER))
            is_outside = path.startswith(("/", ".."))
            name = posixpath.join(folder, posixpath.basename(path) if is_outside else path)
            if posixpath.basename(name) in ("", ".", ".."):
                continue
            if not (write.appends and name in texts):
                texts[name], origins[name] = "", []
            origins[name].append(Origin(texts[name].count("\n") + 1, write.cell, write.first_line))
            texts[name] += write.text
        return texts, origins


def read(name: str, content: bytes) -> Notebook:
    notebook = Notebook([], {}, [], [])
    for number, text in enumerate(ipynb.code_cells(name, content), 1):
        if text.strip():
            cell = of_cell(cell_name(name, number), text, number)
            notebook.cells.extend(cell.cells)
            notebook.shown.update(cell.shown)
            notebook.skipped.extend(cell.skipped)
            notebook.writes.extend(cell.writes)
    return notebook


def of_cell(name: str, text: str, number: int) -> Notebook:
    magic = _magic_of(text)
    write = _as_write(name, magic)
    writes = list(filter(None, [write, _as_cuda_file(name, magic, number)]))
    source, lines = (write.python, []) if write else _as_python(text)
    skipped = [SkippedLine(name, *line) for line in lines]
    return Notebook([Cell(name, source)], {name: text}, skipped, writes)


def has_cell_magic(text: str) -> bool:
    return bool(_magic_of(text).name)


def cuda_programs(shown: dict[str, str]) -> dict[str, str]:
    """Of these cells, those that nvcc4jupyter would run, with each line where it stands."""
    magics = {name: _magic_of(text) for name, text in shown.items() if is_cuda_cell(text)}
    return {
        name: "\n" * (magic.first_line - 1) + magic.body
        for name, magic in magics.items()
        if c_text.definition(magic.body, "main")
    }


def is_cuda_cell(text: str) -> bool:
    return _magic_of(text).name in _CUDA_MAGICS


def _magic_of(text: str) -> _Magic:
    """Its name is empty if the cell begins with none."""
    lines = text.split("\n")
    first = _first_code(lines)
    magic = _CELL_MAGIC.fullmatch(lines[first])
    name, options = magic.groups() if magic else ("", "")
    return _Magic(name, options, first + 2, "\n".join(lines[first + 1 :]) + "\n")


def _as_write(cell: str, magic: _Magic) -> Write | None:
    if magic.name not in ("writefile", "file"):
        return None
    words = magic.options.split()
    path = " ".join(word for word in words if word not in ("-a", "--append")).strip("\"'")
    appends = "-a" in words or "--append" in words
    return Write(cell, magic.first_line, path, appends, magic.body) if path else None


def _as_cuda_file(cell: str, magic: _Magic, number: int) -> Write | None:
    if magic.name not in _CUDA_MAGICS:
        return None
    named = _CUDA_NAME.search(magic.options)
    path = named[1] if named else f"cell_{number}.cu"
    return Write(cell, magic.first_line, path, False, magic.body)


def _as_python(text: str) -> tuple[str, list[tuple[int, Reason]]]:
    """The cell, and the lines that are left out, each with the reason."""
    lines, skipped = text.split("\n"), list[tuple[int, Reason]]()
    first = _first_code(lines)
    # IPython takes a cell's first indent off all its lines.
    margin = lines[first].removesuffix(lines[first].lstrip())
    lines = [line.removeprefix(margin) for line in lines]
    if magic := _CELL_MAGIC.fullmatch(lines[first]):
        name, words = magic[1], magic[2].split()
        if name not in _WRAPPERS:
            return "", [(first + 1, _reason(name))]
        if name == "capture" and any(not word.startswith("-") for word in words):
            skipped.append((first + 1, _MAGIC))  # the variable that would hold the output
        lines[first] = _statement(magic[2]) if name == "timeit" else ""
    python, others = without_magics(lines, is_cell=True)
    return python, skipped + others


def without_magics(
    lines: list[str], *, is_cell: bool = False
) -> tuple[str, list[tuple[int, Reason]]]:
    """Python in place of each line for IPython, and those that are left out, with the reason."""
    lines, skipped = list(lines), list[tuple[int, Reason]]()
    # Only where Python cannot parse: inside a string or brackets, such a line is Python's own.
    while (number := _first_error(lines)) and (special := _SPECIAL.fullmatch(lines[number - 1])):
        indent, target, name, bang, rest = special.groups()
        if name in _WRAPPERS:
            python = _statement(rest)
        else:
            python = "[]" if target else "pass"  # a command's output is a list of lines
            if bang is not None or (name and name not in _HARMLESS):
                skipped.append((number, _reason(name, rest)))
        if name == "timeit" and target:
            if is_cell:
                return "", [(number, _MAGIC)]  # what follows would read IPython's timings
            python = "None"
            skipped.append((number, _MAGIC))
        end = number
        while name not in _WRAPPERS and lines[end - 1].endswith("\\") and end < len(lines):
            end += 1
        rewritten = f"{indent}{target} = {python}" if target else indent + (python or "pass")
        lines[number - 1 : end] = [rewritten] + [""] * (end - number)
    return "\n".join(lines), skipped


def _first_code(lines: list[str]) -> int:
    """Colab puts a cell's title before its magic, as a comment."""
    return next((n for n, line in enumerate(lines) if line.strip()[:1] not in ("", "#")), 0)


def _reason(magic: str | None, rest: str = "") -> Reason:
    if magic in _SETTING_NAMES:
        return _MAGIC
    command = f"{magic or ''} {rest.strip()}".strip()
    if re.search(r"[;&>]", command):
        return _SHELL
    return _QUERY if _ONLY_ASKS.match(command) else _INSTALL if _INSTALLS.match(command) else _SHELL


def _statement(text: str) -> str:
    options = _OPTIONS.match(text + " ")
    return text[options.end() if options else 0 :]


def parses(python: str) -> bool:
    return _first_error([python]) is None


def _first_error(lines: list[str]) -> int | None:
    try:
        with warnings.catch_warnings(action="ignore"):
            ast.parse("\n".join(lines))
    except SyntaxError as error:
        return min(error.lineno or 1, len(lines))
    except (ValueError, RecursionError, MemoryError):
        return None
    return None


def excused(error: Finding, skipped: list[SkippedLine]) -> Finding:
    """An exception is not the student's if a line that we left out could have prevented it."""
    causes = [item for item in skipped if error.raised in item.reason.may_cause]
    if error.code != Code.EXCEPTION or not causes:
        return error
    places = "; ".join(f"line {item.line} of {item.file}" for item in causes[:3])
    message = f"{error.message.rstrip('.')}. This may be because of what was not run: {places}."
    return msgspec.structs.replace(error, code=Code.UNSUPPORTED, message=message)

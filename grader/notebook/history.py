"""The cells that a running notebook has run, which are on no disk, as a submission."""

import ast
import contextlib
import re
import sys
import warnings
from pathlib import Path
from typing import Any

from grader.authoring.c_functions import functions_in
from grader.course.assignment import Assignment
from grader.intake import encoding, file_kinds, ipynb, notebook
from grader.intake import submission as intake
from grader.intake.file_choice import is_renamed
from grader.model.errors import UsageError
from grader.sandbox.base import write_readable

_WRITES = re.compile(r"\s*%%(?:writefile|file)\b(.*)")


def write_if_latest(assignment: Assignment, folder: Path) -> Path | None:
    """A notebook in a new folder, if a cell has defined the function since its file was written."""
    ipython = sys.modules.get("IPython")
    shell = ipython and ipython.get_ipython()
    if not shell:
        return None
    settings, file = assignment.settings, Path(assignment.settings.file)
    names = settings.functions or _names_in_templates(assignment)
    takes_python = file.suffix == ".py"
    takes_c = not takes_python if settings.files else bool(settings.native)
    defined = (shell.user_ns.get(name) for name in names)
    is_defined = any(getattr(each, "__module__", "") == "__main__" for each in defined)
    texts: list[str] = shell.history_manager.input_hist_raw[1:]  # so that cell 7 is In [7]
    cells, is_latest = [], False
    for text in texts:
        writes = _WRITES.match(text)
        tree = None if writes else _parsed(shell, text)
        is_cuda = notebook.is_cuda_cell(text)
        kept = text if tree else ""  # the others never ran, or left a file that we copy
        if writes and file.name in writes[1]:
            is_latest = False
        elif is_cuda or (writes and file_kinds.is_native(writes[1].strip())):
            if takes_c and _has_written(text, names) and (is_cuda or not settings.files):
                is_latest = is_cuda
                if settings.files:  # which takes only a file of that name
                    kept = re.sub(r"%%.*", f"%%writefile {file.name}", text, count=1)
        elif tree and is_defined and takes_python:
            is_latest |= any(_defines(tree, name) for name in names)
        cells.append(kept)
    if not is_latest:
        return None
    path = folder / f"{file.stem}.ipynb"  # so named, it gets its neighbours
    with contextlib.suppress(UsageError):  # too large a folder to be the work on one assignment
        files = intake.read_with_neighbours(Path(path.name)).files
        if settings.files:  # an older file would win over the cells
            files = {name: data for name, data in files.items() if not is_renamed(name, file.name)}
            others = (Path(name) for name in assignment.files[1:])
            files |= {other.as_posix(): other.read_bytes() for other in others if other.is_file()}
        write_readable(folder, files)
    folder.mkdir(exist_ok=True)
    path.write_bytes(ipynb.of_cells(cells))
    return path


def _names_in_templates(assignment: Assignment) -> tuple[str, ...]:
    """Where the checks run kernels or a program, its functions show which cells are the work."""
    file, names = assignment.settings.file, list[str]()
    for path in (template / file for template in assignment.templates.glob("*/")):
        text = encoding.decoded(path.read_bytes()) if path.is_file() else ""
        if file.endswith(".py"):
            names += re.findall(r"^def (\w+)", text, re.MULTILINE)
        else:
            names += (function.name for function in functions_in(text))
    own = [name for name in names if name != "main"]  # which any experiment has too
    return tuple(own or names)


def _has_written(text: str, names: tuple[str, ...]) -> bool:
    return any(each.name in names and each.body.strip() for each in functions_in(text))


def _parsed(shell: Any, text: str) -> ast.Module | None:
    try:
        with warnings.catch_warnings(action="ignore"):
            python: str = shell.transform_cell(re.sub(r"^\s*%%(time|capture)\b.*\n", "", text))
            compile(python, "<cell>", "exec")  # also refuses an `await`, which only IPython can run
            return ast.parse(python)
    except (SyntaxError, ValueError):
        return None


def _defines(tree: ast.Module, name: str) -> bool:
    return any(
        (isinstance(node, ast.FunctionDef) and node.name == name)
        or (isinstance(node, ast.Name) and node.id == name and isinstance(node.ctx, ast.Store))
        for node in ast.walk(tree)
    )

"""The cells that a running notebook has run, which are on no disk, as a submission."""

import ast
import contextlib
import re
import sys
import warnings
from pathlib import Path
from typing import Any

from grader.course.assignment_settings import Settings
from grader.intake import file_kinds, ipynb, notebook
from grader.intake import submission as intake
from grader.model import c_text
from grader.model.errors import UsageError
from grader.sandbox.base import write_readable

_WRITES = re.compile(r"\s*%%(?:writefile|file)\b(.*)")


def write_if_latest(settings: Settings, folder: Path) -> Path | None:
    """A notebook in a new folder, if a cell has defined the function since its file was written."""
    ipython = sys.modules.get("IPython")
    shell = ipython and ipython.get_ipython()
    if not shell:
        return None
    defined = (shell.user_ns.get(name) for name in settings.functions)
    is_defined = any(getattr(each, "__module__", "") == "__main__" for each in defined)
    texts: list[str] = shell.history_manager.input_hist_raw[1:]  # so that cell 7 is In [7]
    cells, is_latest = [], False
    for text in texts:
        writes = _WRITES.match(text)
        tree = None if writes else _parsed(shell, text)
        is_cuda = notebook.is_cuda_cell(text)
        if writes and settings.file in writes[1]:
            is_latest = False
        elif is_cuda or (writes and file_kinds.is_native(writes[1].strip())):
            if settings.native and any(c_text.is_written(text, f) for f in settings.functions):
                is_latest = is_cuda
        elif tree and is_defined:
            is_latest |= any(_defines(tree, name) for name in settings.functions)
        cells.append(text if tree else "")  # the others never ran, or left a file that we copy
    if not is_latest:
        return None
    path = folder / Path(settings.file).with_suffix(".ipynb")  # so named, it gets its neighbours
    with contextlib.suppress(UsageError):  # too large a folder to be the work on one assignment
        write_readable(folder, intake.read_with_neighbours(Path(path.name)).files)
    folder.mkdir(exist_ok=True)
    path.write_bytes(ipynb.of_cells(cells))
    return path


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

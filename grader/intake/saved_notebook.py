"""A notebook that was saved as a script, as the Python that it ran. Every line keeps its number.

Colab leaves `!command` as it is, and comments out each `%magic` line and all of a `%%magic` cell.
Jupyter turns such lines into calls of `get_ipython()`.
"""

import ast
import re
from contextlib import suppress
from itertools import takewhile

from grader.intake import notebook
from grader.intake.notebook import Notebook
from grader.model.script import Cell

_MARK = "# Commented out IPython magic to ensure Python compatibility."  # heads each such cell
_SIGN = re.compile(
    rf"^[ \t]*+(?:[\w, .]++=[ \t]*+)?(?:![^=]|%\w|%%\w|get_ipython\(|pip3? install )|^{_MARK}",
    re.MULTILINE,
)
_COMMENTED_LINE = re.compile(r"# \s*%[a-zA-Z]")
_COMMENTED_OPERATOR = re.compile(r"#  +%")  # Colab takes a line that begins with `% (a, b)` for one
_CALL = re.compile(
    r"(\s*+(?:[\w, .]++=\s*)?)get_ipython\(\)\.(system|getoutput|run_line_magic)(\(.*\))"
)


def read(name: str, text: str, *, must_write: bool = False) -> Notebook | None:
    """As a notebook of one cell, or None if it is plain Python.

    With `must_write`, the Python writes the files that `%%writefile` did.
    """
    if not _SIGN.search(text):
        return None
    book, lines = Notebook([], {name: text}, [], []), text.split("\n")
    if "\n# In[" in text:
        lines = list(map(_as_typed, lines))
    for start in [number + 1 for number, line in enumerate(lines) if line.rstrip() == _MARK]:
        if not _restore_cell(book, name, lines, start, must_write):
            _restore_lines(lines, start)
    python, skipped = notebook.without_magics(lines)
    if _MARK in text and not notebook.parses(python):
        mended = [line[2:] if _COMMENTED_OPERATOR.match(line) else line for line in lines]
        if notebook.parses((attempt := notebook.without_magics(mended))[0]):
            python, skipped = attempt
    book.cells.append(Cell(name, python))
    book.skipped.extend(notebook.SkippedLine(name, *line) for line in skipped)
    book.skipped.sort(key=lambda each: each.line)
    return book if python != text or book.writes or book.skipped else None


def _restore_cell(
    book: Notebook, name: str, lines: list[str], start: int, must_write: bool
) -> bool:
    """Whether the lines from `start` on are a cell that begins with a `%%magic`."""
    commented = takewhile(lambda line: line == "#" or line.startswith("# "), lines[start:])
    body = [line[2:] for line in commented]
    if not notebook.has_cell_magic("\n".join(body)):
        return False
    # Behind blank lines, so that the cell's line numbers are the file's.
    cell = notebook.of_cell(name, "\n" * start + "\n".join(body), start)
    book.writes.extend(cell.writes)
    book.skipped.extend(cell.skipped)
    python = cell.cells[0].source
    if cell.writes and not cell.skipped:
        lines[start] = python if must_write else lines[start]
    elif python and notebook.parses(python):  # as in Jupyter, a bad cell stops only itself
        lines[start : start + len(body)] = python.split("\n")[start:]
    return True


def _restore_lines(lines: list[str], start: int) -> None:
    """Nothing marks the end of the cell but the next one's mark, or a text cell."""
    has_magic = False
    for number in range(start, len(lines)):
        line = lines[number]
        if line.rstrip() == _MARK or (has_magic and line[:3] == '"""' and not lines[number - 1]):
            return
        if _COMMENTED_LINE.match(line):
            lines[number], has_magic = line[2:], True


def _as_typed(line: str) -> str:
    with suppress(SyntaxError, ValueError, TypeError):
        if call := _CALL.fullmatch(line):
            words = ast.literal_eval(call[3])
            typed = f"%{' '.join(words)}" if call[2] == "run_line_magic" else f"!{words}"
            return line if "\n" in typed else call[1] + typed
    return line

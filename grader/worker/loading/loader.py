"""Imports a submission and finds its function."""

import __future__

import ast
import difflib
import importlib
import re
import sys
from collections.abc import Callable
from pathlib import Path
from types import ModuleType
from typing import Any

from grader.model.codes import Code
from grader.model.finding import Finding
from grader.model.messages import Load, Pruning
from grader.worker.host_code import rewriting
from grader.worker.lines.locator import StudentFiles
from grader.worker.loading.local_imports import PACKAGE, OwnImports, as_package
from grader.worker.loading.pruning import bound_names, needed

# What a cell that does not parse seems to bind.
_BINDING = re.compile(r"^(?:def |class |(?=\w+ *=))(\w+)", re.MULTILINE)

_Statements = dict[ast.stmt, tuple[str, int]]  # each with its file and its compiler flags


class MissingFunction(Exception):
    def __init__(self, finding: Finding) -> None:
        self.finding = finding


class Program:
    """A submission, whose files are run one top-level statement at a time.

    Scripts plot, benchmark and open files that exist only on their author's machine. None of
    that is graded, so a statement that fails is skipped. With `pruned`, so is every statement
    that the function does not need.
    """

    def __init__(self, files: StudentFiles, request: Load) -> None:
        self.skipped: list[tuple[set[str], BaseException]] = []  # names it would bind, and why
        self._file = request.file
        self._wanted = {request.function} if request.pruning else None
        self._is_gentle = request.pruning is Pruning.GENTLE
        cells = [files.folder / name for name in request.cells]
        path = cells[0] if cells else files.folder / request.file
        files.origins = request.origins
        _forget_modules(files)
        # Last on the path, so that a file called numba.py shadows nothing.
        sys.path += [str(item) for item in (path.parent, files.folder) if str(item) not in sys.path]
        OwnImports(files, self.run).install()
        self._module = ModuleType(path.stem if path.stem not in sys.modules else "submission")
        self._module.__file__, self._module.__package__ = str(path), PACKAGE
        as_package(path.parent, files)
        sys.modules[self._module.__name__] = self._module
        sys.argv = [path.name]
        if cells:
            self._execute(self._module, self._statements_of_cells(cells, files))
        else:
            self.run(self._module)

    @property
    def names(self) -> dict[str, Any]:
        return vars(self._module)

    def function(self, name: str) -> Callable[..., Any]:
        found: object = getattr(self._module, name, None)
        if callable(found):
            return found
        if cause := self.why_unbound(name):
            raise cause
        defined = [key for key, value in vars(self._module).items() if callable(value)]
        close = difflib.get_close_matches(name, defined, n=1)
        raise MissingFunction(
            Finding(
                code=Code.MISSING_FUNCTION,
                file=self._file,
                message=f"{self._file} does not define a function called {name}.",
                hint=f"It defines {close[0]}. The name must match exactly."
                if close
                else "Define it at the top level of the file, as the handout shows.",
            )
        )

    def root_cause(self, error: BaseException) -> BaseException:
        """A name can be missing because the statement that binds it was skipped."""
        name = _missing_name(error)
        return (name and self.why_unbound(name)) or error

    def why_unbound(self, name: str) -> BaseException | None:
        exact = (error for names, error in self.skipped if name in names)
        starred = (error for names, error in self.skipped if "*" in names)
        return next(exact, None) or next(starred, None)

    def run(self, module: ModuleType) -> None:
        self._execute(module, _statements(Path(str(module.__file__))))

    def _statements_of_cells(self, cells: list[Path], files: StudentFiles) -> _Statements:
        """As in Jupyter, a cell that does not parse stops only itself."""
        statements: _Statements = {}
        for path in cells:
            files.add_text(files.relative(str(path)), path.read_text())
            try:
                statements |= _statements(path)
            except SyntaxError as error:
                self.skipped.append((set(_BINDING.findall(path.read_text())), error))
        return statements

    def _execute(self, module: ModuleType, statements: _Statements) -> None:
        body = list(statements)
        kept = {item: item for item in body}
        if self._wanted is not None:
            kept = needed(body, self._wanted, is_gentle=self._is_gentle)
        for written, statement in kept.items():
            path, flags = statements[written]
            names = bound_names(statement)
            try:
                rewriting.run(ast.Module([statement], []), path, vars(module), flags)
            except BaseException as error:
                self.skipped.append((names, self.root_cause(error)))


def _statements(path: Path) -> _Statements:
    tree = ast.parse(path.read_bytes(), str(path))
    # As a whole first: some syntax errors show only here.
    whole = compile(tree, str(path), "exec", dont_inherit=True)
    flags = whole.co_flags & __future__.annotations.compiler_flag
    return dict.fromkeys(tree.body, (str(path), flags))


def _missing_name(error: BaseException) -> str | None:
    if isinstance(error, NameError):
        return error.name
    if isinstance(error, AttributeError) and isinstance(error.obj, ModuleType):
        return error.name
    match = isinstance(error, ImportError) and re.match(r"cannot import name '(\w+)'", str(error))
    return match[1] if match else None


def _forget_modules(files: StudentFiles) -> None:
    for name, module in list(sys.modules.items()):
        if isinstance(module, ModuleType) and files.resolve(str(vars(module).get("__file__")), 0):
            del sys.modules[name]
    importlib.invalidate_caches()

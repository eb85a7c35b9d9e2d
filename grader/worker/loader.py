"""Imports a submission and finds its function."""

import __future__

import ast
import difflib
import importlib
import sys
from collections.abc import Callable
from types import ModuleType
from typing import Any

from grader.model.finding import Finding
from grader.worker.locator import StudentFiles


class MissingFunction(Exception):
    def __init__(self, finding: Finding) -> None:
        self.finding = finding


class Program:
    """A submission, run one top-level statement at a time.

    Scripts plot, benchmark and open files that exist only on their author's machine. None of
    that is graded, so a statement that fails is skipped.
    """

    def __init__(self, files: StudentFiles, file: str) -> None:
        self.skipped: list[tuple[set[str], BaseException]] = []  # names it would bind, and why
        self._file = file
        path = files.folder / file
        _forget_modules(files)
        # Last on the path, so that a file called numba.py shadows nothing.
        for folder in {str(files.folder), str(path.parent)} - set(sys.path):
            sys.path.append(folder)
        self._module = ModuleType(path.stem if path.stem not in sys.modules else "submission")
        self._module.__file__ = str(path)
        sys.modules[self._module.__name__] = self._module
        sys.argv = [path.name]
        self._run(ast.parse(path.read_bytes(), str(path)), str(path))

    def function(self, name: str) -> Callable[..., Any]:
        found: object = getattr(self._module, name, None)
        if callable(found):
            return found
        if cause := self._why_unbound(name):
            raise cause
        defined = [key for key, value in vars(self._module).items() if callable(value)]
        close = difflib.get_close_matches(name, defined, n=1)
        raise MissingFunction(
            Finding(
                code="missing-function",
                file=self._file,
                message=f"{self._file} does not define a function called {name}.",
                hint=f"It defines {close[0]}. The name must match exactly."
                if close
                else "Define it at the top level of the file, as the handout shows.",
            )
        )

    def root_cause(self, error: BaseException) -> BaseException:
        """A name can be missing because the statement that binds it was skipped."""
        while isinstance(error, NameError) and error.name:
            cause = self._why_unbound(error.name)
            if cause is None or cause is error:
                break
            error = cause
        return error

    def _why_unbound(self, name: str) -> BaseException | None:
        exact = (error for names, error in self.skipped if name in names)
        starred = (error for names, error in self.skipped if "*" in names)
        return next(exact, None) or next(starred, None)

    def _run(self, tree: ast.Module, path: str) -> None:
        # As a whole first: some syntax errors show only here.
        whole = compile(tree, path, "exec", dont_inherit=True)
        flags = whole.co_flags & __future__.annotations.compiler_flag
        for statement in tree.body:
            code = compile(ast.Module([statement], []), path, "exec", flags, dont_inherit=True)
            try:
                exec(code, vars(self._module))
            except BaseException as error:
                self.skipped.append((_bound_names(statement), self.root_cause(error)))


def _bound_names(statement: ast.stmt) -> set[str]:
    if isinstance(statement, ast.FunctionDef | ast.ClassDef):
        return {statement.name}
    names = set()
    for node in ast.walk(statement):
        if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
            names.add(node.id)
        elif isinstance(node, ast.alias):
            names.add(node.asname or node.name.partition(".")[0])
        elif isinstance(node, ast.FunctionDef | ast.ClassDef):
            names.add(node.name)
    return names


def _forget_modules(files: StudentFiles) -> None:
    for name, module in list(sys.modules.items()):
        if isinstance(module, ModuleType) and files.resolve(str(vars(module).get("__file__")), 0):
            del sys.modules[name]
    importlib.invalidate_caches()

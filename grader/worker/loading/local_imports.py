"""Lets a submission import its own files as it did on the student's machine."""

import builtins
import importlib
import sys
from collections.abc import Callable, Sequence
from importlib.abc import Loader
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path
from types import ModuleType
from typing import Any

from grader.worker.lines.locator import StudentFiles

PACKAGE = "handed_in"  # the entry's folder, for relative imports
_NEVER_SHADOWED = {"numba", "numpy", "cuda", "cupy", "cupyx", "pyopencl", "pycuda"}
_IMPORT = builtins.__import__


def as_package(folder: Path, files: StudentFiles) -> None:
    """A helper called profile.py is the student's in their own imports, and in nobody else's."""
    for name in [name for name in sys.modules if name.partition(".")[0] == PACKAGE]:
        del sys.modules[name]
    package = sys.modules[PACKAGE] = ModuleType(PACKAGE)
    package.__path__ = [str(folder)]
    others = [entry for entry in sys.path if not Path(entry).is_relative_to(files.folder)]
    names = {path.stem for path in folder.glob("*.py")} - _NEVER_SHADOWED
    taken = {n for n in names if n in sys.stdlib_module_names or PathFinder.find_spec(n, others)}

    def own_first(name: str, globals: Any = None, *details: Any, **options: Any) -> ModuleType:
        importer = str((globals or {}).get("__file__")) if name in taken else ""
        if files.resolve(importer, 0) and Path(importer).stem != name:
            return importlib.import_module(f"{PACKAGE}.{name}")
        return _IMPORT(name, globals, *details, **options)

    builtins.__import__ = own_first if taken else _IMPORT


class OwnImports(Loader):
    """An import hook that has the student's other Python files run by `run`."""

    def __init__(self, files: StudentFiles, run: Callable[[ModuleType], None]) -> None:
        self._files = files
        self._run = run

    def install(self) -> None:
        sys.meta_path[:] = [hook for hook in sys.meta_path if not isinstance(hook, OwnImports)]
        sys.meta_path.insert(sys.meta_path.index(PathFinder), self)

    def find_spec(
        self, name: str, path: Sequence[str] | None = None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        spec = PathFinder.find_spec(name, path, target)
        if (
            spec
            and spec.origin
            and spec.origin.endswith(".py")
            and self._files.resolve(spec.origin, 0)
        ):
            spec.loader = self
            return spec
        return None

    def exec_module(self, module: ModuleType) -> None:
        self._run(module)

"""Lets a submission import its own files as it did on the student's machine."""

import builtins
import importlib
import sys
from importlib.machinery import PathFinder
from pathlib import Path
from types import ModuleType
from typing import Any

from grader.worker.locator import StudentFiles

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

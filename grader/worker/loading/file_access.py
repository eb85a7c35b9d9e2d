"""Lets a submission open its own files as it did on the student's machine."""

import builtins
import io
import os
import shutil
from pathlib import Path
from typing import Any


def copy_into_working_folder(folder: Path) -> None:
    """Programs open their kernel files by relative names. Modules stay on the import path."""
    for path in folder.iterdir():
        if path.suffix != ".py":
            (shutil.copytree if path.is_dir() else shutil.copyfile)(path, path.name)


def prepare_working_folder(folder: Path, entry: str, given: frozenset[str]) -> None:
    """Work beside the copy of the entry, and forgive what Windows and macOS forgive in a name."""
    copy_into_working_folder(folder)
    scratch, inner = Path.cwd(), Path(entry).parent
    os.chdir(inner)
    names = (path.relative_to(folder) for path in sorted(folder.rglob("*")) if path.is_file())
    own = {str(name).lower(): folder / name for name in names}
    real_open = io.open

    def handed_in(file: object) -> Path | None:
        if not isinstance(file, str | Path):
            return None
        path = Path(str(file).replace("\\", "/"))
        for start in (scratch / inner, scratch):
            whole = Path(os.path.normpath(start / path))
            root = next((root for root in (folder, scratch) if whole.is_relative_to(root)), None)
            if root and (found := own.get(str(whole.relative_to(root)).lower())):
                return found
        return None

    def tolerant_open(file: Any, mode: str = "r", *details: Any, **options: Any) -> Any:
        if set(mode) <= set("rtb") and (found := handed_in(file)):
            file = file if os.path.exists(file) else found
            if "b" not in mode and str(found.relative_to(folder)) not in given:
                return real_open(file, encoding="utf-8")  # whatever it was saved as, it is that now
        return real_open(file, mode, *details, **options)

    builtins.open = io.open = tolerant_open

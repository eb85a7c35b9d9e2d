"""Writes exports as each LMS does, and reads them back."""

import io
import warnings
import zipfile
from typing import NamedTuple

from grader.intake.exports.reader import open_export
from grader.model.errors import UsageError

CODE = "def solve():\n    return 1\n"


class Read(NamedTuple):
    kind: str
    entries: dict  # by id
    files: dict  # by id: the text of each file, or the reason for refusing
    strays: list


def zipped(files):
    """`files` is a mapping, or pairs where a name is a ZipInfo or occurs twice."""
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive, warnings.catch_warnings(action="ignore"):
        for name, text in files.items() if isinstance(files, dict) else files:
            archive.writestr(name, text)
    return content.getvalue()


def as_zip(folder, files):
    (folder / "export.zip").write_bytes(zipped(files))
    return folder / "export.zip"


def as_folder(folder, files):
    for name, text in files.items():
        path = folder / "export" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
    return folder / "export"


def as_zipped_on_a_mac(folder, files):
    wrapped = {f"Task 3/{name}": text for name, text in files.items()}
    litter = {f"__MACOSX/Task 3/._{name}": "x" for name in files} | {"Task 3/.DS_Store": "x"}
    return as_zip(folder, wrapped | litter)


def read(source, cutoff=None, hidden=()):
    cutoff_of = cutoff if callable(cutoff) else lambda entry: cutoff
    with open_export(source, "task.py", cutoff_of, hidden) as export:
        entries = {chosen.entry.id: chosen.entry for chosen in export.attempts}
        assert len(entries) == len(export.attempts)
        files = {chosen.entry.id: _files(chosen) for chosen in export.attempts}
        return Read(export.kind, entries, files, export.strays)


def _files(chosen):
    try:
        return {name: data.decode("latin-1") for name, data in chosen.read().items()}
    except UsageError as error:
        return str(error)

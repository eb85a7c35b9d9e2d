"""Tells from a file's name what it is, and whether it can matter to a grading."""

from pathlib import PurePosixPath

from grader.model.script import KERNEL_SUFFIXES, PROGRAM_SUFFIXES

_ARCHIVE_SUFFIXES = (".zip", ".tar", ".tar.gz", ".tgz", ".tar.bz2", ".tar.xz")
_FOREIGN_SUFFIXES = (".rar", ".7z", ".zipx", ".zst")  # archives that are not opened
_CODE_SUFFIXES = {".py", ".ptx", *KERNEL_SUFFIXES}
_DATA_SUFFIXES = {".json", ".toml", ".ini", ".cfg", ".yaml", ".yml", ".txt"}
_MAX_DATA_FILE_BYTES = 256 << 10  # settings; a larger one is a data set, and is left out


def is_archive(name: str) -> bool:
    return name.lower().endswith(_ARCHIVE_SUFFIXES)


def is_foreign_archive(name: str) -> bool:
    return name.lower().endswith(_FOREIGN_SUFFIXES)


def is_python(name: str) -> bool:
    return name.lower().endswith((".py", ".py.txt", ".ipynb"))


def is_native(name: str) -> bool:
    """In C, C++ or CUDA C."""
    return name.lower().endswith(PROGRAM_SUFFIXES)


def is_program(name: str) -> bool:
    return is_python(name) or is_native(name)


def could_hold_code(name: str) -> bool:
    return is_program(name) or is_archive(name) or is_foreign_archive(name)


def is_notebook(name: str) -> bool:
    return name.lower().endswith(".ipynb")


def is_data(name: str) -> bool:
    return PurePosixPath(name).suffix.lower() in _DATA_SUFFIXES


def is_code(name: str) -> bool:
    return PurePosixPath(name).suffix.lower() in _CODE_SUFFIXES


def is_source(name: str, size: int) -> bool:
    """Whether a worker gets it: code, or a small settings file."""
    return is_code(name) or (is_data(name) and size <= _MAX_DATA_FILE_BYTES)


def is_wanted(name: str, size: int) -> bool:
    return is_source(name, size) or could_hold_code(name)

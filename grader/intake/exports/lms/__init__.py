"""One file for each LMS whose export `grade batch` reads. The file's name is the export's kind.

To add one, add a file here and change nothing else; brightspace.py is a short example. It defines

    read_students(top_level: TopLevel, context: Context) -> list[StudentWork]

which returns the students among the export's names that follow this LMS's pattern, or an empty
list. Every file here is asked about every export, and the one that accounts for most names wins.
A file may also set INDEX_FILE, the name of a file that the LMS adds and that is no student's, and
LOSES_TIES = True, if its pattern is loose enough to fit another LMS's names.
"""

import pkgutil
from importlib import import_module
from types import ModuleType


def modules() -> dict[str, ModuleType]:
    """By name, with those that lose a tie last."""
    names = (module.name for module in pkgutil.iter_modules(__path__))
    found = [(name, import_module(f"{__name__}.{name}")) for name in names]
    return dict(sorted(found, key=lambda pair: getattr(pair[1], "LOSES_TIES", False)))

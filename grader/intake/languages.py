"""The languages of an assignment that takes C-family files as well as Python."""

import re
from collections.abc import Iterable
from typing import NamedTuple

_IMPORT = re.compile(r"(?:^|[;:])[ \t]*(?:import|from)[ \t](.*)", re.MULTILINE)


class Languages(NamedTuple):
    usual_file: str  # the starter code's name
    libraries: tuple[str, ...]  # that it allows in Python

    def could_score(self, python: str, files: Iterable[str]) -> bool:
        """Whether this Python imports an allowed GPU library, or one of `files`, which might.

        If not, and a C solution lies beside it, it is only a wrapper or a test of that.
        """
        imported = set(re.findall(r"\w+", " ".join(_IMPORT.findall(python))))
        own = {part for name in files if name.endswith(".py") for part in name[:-3].split("/")}
        allowed = {prefix + name for name in self.libraries for prefix in ("", "py")}
        return bool(allowed and imported & (allowed | own))

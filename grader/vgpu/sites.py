"""Numbers for the student's lines, small enough to store beside memory."""

from typing import Protocol

from grader.model.finding import Location
from grader.vgpu.errors import Unsupported
from grader.vgpu.ptx.syntax import Origin

# A byte's mark is one of these, or else stands for the unset load that spoilt it.
MARK_HOST, MARK_KERNEL, MARK_UNSET = range(3)
SPOILT_MARKS = range(3, 256)
SITE_LIMIT = 1 << 13


class Locator(Protocol):
    """Knows which files are the student's."""

    def here(self) -> Location | None:
        """The student's line that is running now."""

    def resolve(self, path: str, line: int) -> Location | None:
        """That line, if the file is the student's."""

    def name_text(self, text: str) -> str:
        """A file name to compile a kernel's text under, which `resolve` then understands."""


class Sites:
    """The lines of one kernel."""

    def __init__(self, locator: Locator) -> None:
        self._locator = locator
        self._numbers: dict[Location | None, int] = {None: 0}
        self._locations: list[Location | None] = [None]

    def number(self, origin: Origin) -> int:
        places = (self._locator.resolve(path, line) for path, line in origin if line)
        where = next(filter(None, places), None)
        if where not in self._numbers:
            if len(self._locations) == SITE_LIMIT:
                raise Unsupported(f"a kernel of more than {SITE_LIMIT:,} lines")
            self._numbers[where] = len(self._locations)
            self._locations.append(where)
        return self._numbers[where]

    def location(self, number: int) -> Location | None:
        return self._locations[number]

"""Tells the student's frames from everyone else's."""

import sys
import traceback
from functools import cached_property
from pathlib import Path
from types import FrameType

from grader.model.finding import Location
from grader.worker import embedded

_KERNEL_SUFFIXES = {".py", ".cu", ".cuh", ".h", ".cl", ".txt"}


class StudentFiles:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._prefix = f"{folder}/"
        self._texts: dict[str, dict[int, Location]] = {}

    def name_text(self, text: str) -> str:
        name = f"text-{len(self._texts)}.src"
        self._texts[name] = embedded.place(text, self._kernel_lines, self.here())
        return name

    @cached_property
    def _kernel_lines(self) -> list[embedded.Line]:
        paths = sorted(path for path in self.folder.rglob("*") if path.suffix in _KERNEL_SUFFIXES)
        return [
            line
            for path in paths
            if path.is_file()
            for line in embedded.lines_of(self.relative(str(path)), path.read_bytes())
        ]

    def resolve(self, path: str, line: int) -> Location | None:
        if (text := self._texts.get(path.rpartition("/")[2])) is not None:
            return text.get(line)
        if not path.startswith(self._prefix):
            return None
        return Location(path.removeprefix(self._prefix), line)

    def here(self) -> Location | None:
        frame: FrameType | None = sys._getframe()
        while frame and not frame.f_code.co_filename.startswith(self._prefix):
            frame = frame.f_back
        return frame and self.resolve(frame.f_code.co_filename, frame.f_lineno)

    def blame(self, error: BaseException) -> Location | None:
        """The student's innermost line on the way to an exception."""
        frames = traceback.walk_tb(error.__traceback__)
        places = [self.resolve(frame.f_code.co_filename, line) for frame, line in frames]
        return next(filter(None, reversed(places)), None)

    def relative(self, text: str) -> str:
        return text.replace(self._prefix, "")

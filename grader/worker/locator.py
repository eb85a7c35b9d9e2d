"""Tells the student's frames from everyone else's."""

import sys
import traceback
from pathlib import Path
from types import FrameType

from grader.model.finding import Location


class StudentFiles:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._prefix = f"{folder}/"

    def resolve(self, path: str, line: int) -> Location | None:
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

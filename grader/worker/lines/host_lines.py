"""Lines of host code that a finding may need: the return, a clock, a change to an argument."""

import sys
import time
import timeit
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from types import FrameType
from typing import Any

from grader.model.finding import Location
from grader.model.messages import Reply
from grader.worker.lines.locator import StudentFiles

_CLOCKS = ("time", "perf_counter", "monotonic", "process_time")


def _place(frame: FrameType, files: StudentFiles) -> Location | None:
    return files.resolve(frame.f_code.co_filename, frame.f_lineno)


@contextmanager
def noting_return(files: StudentFiles, reply: Reply) -> Iterator[None]:
    """A frame remembers its last line, so the watch can end as soon as it has the first."""
    frames: list[FrameType] = []

    def watch(frame: FrameType, event: str, detail: object) -> None:
        if event == "call" and _place(frame, files):
            frames.append(frame)
            sys.setprofile(None)

    sys.setprofile(watch)
    try:
        yield
    finally:
        sys.setprofile(None)
        reply.returned_at = _place(frames.pop(), files) if frames else None


@contextmanager
def noting_change(
    has_changed: Callable[[], bool], files: StudentFiles, reply: Reply
) -> Iterator[None]:
    """Looks after each of the student's lines, and so is slow."""
    running: Location | None = None

    def step(frame: FrameType, event: str, detail: object) -> Any:
        nonlocal running
        if reply.changed_at or not _place(frame, files):
            return None
        if running and has_changed():
            reply.changed_at = running
        caller = frame.f_back if event == "return" else None
        running = (caller and _place(caller, files)) or _place(frame, files)
        return step

    sys.settrace(step)
    try:
        yield
    finally:
        sys.settrace(None)


def watch_clocks(files: StudentFiles, note: Callable[[Location], None]) -> None:
    """From now on, tell of each line of the student's that reads the host's clock."""

    class Watched:
        """Not a function, which would become a method where a class holds it."""

        def __init__(self, clock: Callable[[], float]) -> None:
            self._clock, self.__name__ = clock, clock.__name__

        def __call__(self) -> float:
            if where := _place(sys._getframe(1), files):
                note(where)
            return self._clock()

    for name in (name + unit for name in _CLOCKS for unit in ("", "_ns")):
        setattr(time, name, Watched(getattr(time, name)))
    timeit.default_timer = time.perf_counter

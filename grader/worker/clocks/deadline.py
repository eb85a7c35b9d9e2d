"""The student's time limit. When it passes, the process prints its stack and ends."""

import faulthandler
import math
import mmap
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cached_property

from grader.worker.clocks import own_time
from grader.worker.clocks.own_time import HAS_ALARM, LIMIT, PAUSES, ROUND, SHARED_BYTES, USED

CRASH_REPORTS = os.dup(2)  # a program's own standard error may be sent elsewhere
_SPARE_SECONDS = 3


class Deadline:
    """Limits are in own time, and own_time.py keeps them."""

    def __init__(self) -> None:
        self._process = os.getpid()
        self._is_pausable = False
        self._has_alarm = False
        self._has_spare = False
        faulthandler.enable(CRASH_REPORTS)

    def move_here(self) -> None:
        """In a fork that is to have limits of its own."""
        self._process = os.getpid()
        vars(self).pop("_shared", None)

    def use_alarm(self) -> None:
        """SIGALRM has a handler, which can name a line of native code. It gets the first turn."""
        self._has_alarm = True

    @contextmanager
    def within(self, seconds: float, *, pausable: bool = True) -> Iterator[None]:
        shared = self._shared
        shared[ROUND], shared[USED] = shared[ROUND] + 1, 0
        shared[HAS_ALARM], shared[PAUSES], shared[LIMIT] = self._has_alarm, 0, seconds
        self._is_pausable, self._has_spare = pausable, False
        try:
            yield
        finally:
            self._is_pausable = False
            if os.getpid() == self._process:  # and not a fork of the student's
                shared[LIMIT] = 0

    @contextmanager
    def paused(self) -> Iterator[None]:
        self._add(PAUSES, 1)
        try:
            yield
        finally:
            self._add(PAUSES, -1)

    def used_and_left(self) -> tuple[float, float]:
        """Seconds, as of the last tick. Without a limit they count from now on.

        The process then ends a little later, so that the caller can stop the code itself.
        """
        if not self._shared[LIMIT]:
            self._shared[LIMIT], self._is_pausable = math.inf, True
        if not self._has_spare:
            self._has_spare = True
            self.extend(_SPARE_SECONDS)
        return self._shared[USED], self._shared[LIMIT] - _SPARE_SECONDS - self._shared[USED]

    def extend(self, seconds: float) -> None:
        self._add(LIMIT, seconds)

    def _add(self, index: int, amount: float) -> None:
        if self._is_pausable and os.getpid() == self._process:
            self._shared[index] = max(self._shared[index] + amount, 0)

    @cached_property
    def _shared(self) -> "memoryview[float]":
        """Starts the timekeeper."""
        faulthandler.register(own_time.PRINT_STACK, CRASH_REPORTS, chain=True)
        with tempfile.TemporaryFile(buffering=0) as file:
            file.write(bytes(SHARED_BYTES))
            numbers = map(str, (self._process, file.fileno()))
            command = [sys.executable, "-I", "-S", own_time.__file__, *numbers]
            subprocess.run(command, pass_fds=[file.fileno()], check=True)
            return memoryview(mmap.mmap(file.fileno(), SHARED_BYTES)).cast("d")


def wait(child: "subprocess.Popen[bytes]", seconds: float | None) -> int:
    """As `child.wait`, but in the child's own time."""
    clock = own_time.OwnTime(child.pid)
    while seconds is None or clock.seconds < seconds:
        with suppress(subprocess.TimeoutExpired):
            return child.wait(seconds and own_time.TICK_SECONDS)
        clock.look()
    raise subprocess.TimeoutExpired(child.args, seconds)

"""The student's time limit. When it passes, the process prints its stack and ends."""

import faulthandler
import signal
import time
from collections.abc import Iterator
from contextlib import contextmanager

_STANDARD_ERROR = 2
_ALARM_SECONDS = 3
_CREDIT_STEP = 0.25  # setting the alarm again is slow


class Deadline:
    """faulthandler's thread needs no lock, so it also stops a stuck native call."""

    def __init__(self) -> None:
        self._due: float | None = None
        self._is_pausable = True
        self._credit = 0.0
        self._has_alarm = False
        faulthandler.enable(_STANDARD_ERROR)

    def use_alarm(self) -> None:
        """SIGALRM has a handler, which can name a line of native code. It gets the first turn."""
        self._has_alarm = True

    @contextmanager
    def within(self, seconds: float, *, pausable: bool = True) -> Iterator[None]:
        self._is_pausable, self._credit = pausable, 0
        self._arm(seconds)
        try:
            yield
        finally:
            self._disarm()

    @contextmanager
    def paused(self) -> Iterator[None]:
        left = self._disarm() if self._is_pausable else None
        try:
            yield
        finally:
            if left is not None:
                self._arm(left)

    def extend(self, seconds: float) -> None:
        self._credit += seconds
        if self._due is not None and self._is_pausable and self._credit >= _CREDIT_STEP:
            self._arm(self._due - time.monotonic() + self._credit)
            self._credit = 0

    def _arm(self, seconds: float) -> None:
        self._due = time.monotonic() + seconds
        if self._has_alarm:
            signal.setitimer(signal.ITIMER_REAL, max(seconds, 1e-3))
            seconds += _ALARM_SECONDS
        faulthandler.dump_traceback_later(max(seconds, 1e-3), file=_STANDARD_ERROR, exit=True)

    def _disarm(self) -> float | None:
        faulthandler.cancel_dump_traceback_later()
        if self._has_alarm:
            signal.setitimer(signal.ITIMER_REAL, 0)
        due, self._due = self._due, None
        return None if due is None else due - time.monotonic()

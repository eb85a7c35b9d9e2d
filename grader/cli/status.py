"""Exit statuses."""

from enum import IntEnum


class Status(IntEnum):
    OK = 0
    POINTS_LOST = 1
    USAGE = 2
    FAULT = 3
    INTERRUPTED = 130

"""Marks the copies and the kernels that a card could run side by side.

That depends only on the waits between them, and never on the timeline's made-up durations.
"""

from collections import defaultdict
from collections.abc import Callable

from grader.model.trace import Copy, Launch


class Overlaps:
    def __init__(self) -> None:
        # By kind and stream: the number of the last, and those that overlap nothing yet.
        self._last: dict[type, dict[int, int]] = {Copy: {}, Launch: {}}
        self._alone: dict[tuple[type, int], list[tuple[int, Copy | Launch]]] = defaultdict(list)

    def add(
        self, operation: Copy | Launch, number: int, is_after: Callable[[int, int], bool]
    ) -> None:
        """`is_after(stream, number)` says whether it starts only once that operation is over."""
        if isinstance(operation, Copy) and (not operation.is_pinned or operation.is_scalar):
            return
        other = Launch if isinstance(operation, Copy) else Copy
        for stream, last in self._last[other].items():
            operation.overlaps |= not is_after(stream, last)
            alone = self._alone[other, stream]
            while alone and not is_after(stream, alone[-1][0]):
                alone.pop()[1].overlaps = True
        self._last[type(operation)][operation.stream] = number
        if not operation.overlaps:
            self._alone[type(operation), operation.stream].append((number, operation))

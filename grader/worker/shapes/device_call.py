"""A call whose arrays we put on the device beforehand, and fetch afterwards.

Those copies are ours, so they are neither timed nor left in the trace.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from numpy.typing import NDArray


class DeviceMemory:
    """One library's device arrays. This base is for the CPU, where each array is its own."""

    def allocate(self, like: NDArray[Any]) -> Any:
        return like

    def upload(self, target: Any, source: NDArray[Any]) -> None:
        """Into an array from `allocate`."""

    def download(self, source: Any, target: NDArray[Any]) -> None:
        """Once the device has finished."""

    def wait(self) -> None:
        """For all work on the device."""

    def free(self, array: Any) -> None:
        """Python's libraries do this by themselves."""


class Argument(NamedTuple):
    value: Any
    is_on_device: bool
    is_set: bool = True  # or else the call is to fill it


@dataclass
class DeviceCall:
    memory: DeviceMemory
    arguments: Sequence[Argument]
    function: Callable[[list[Any]], Any]  # the student's part, given the device's arrays
    answer: Callable[[Any], Any]  # from what that returned, once the arrays are back
    _placed: list[Any] = field(default_factory=list)

    def place(self) -> None:
        for value, is_on_device, is_set in self.arguments:
            self._placed.append(self.memory.allocate(value) if is_on_device else value)
            if is_on_device and is_set and value.size:
                self.memory.upload(self._placed[-1], value)
        self.memory.wait()

    def run(self) -> Any:
        returned = self.function(self._placed)
        self.memory.wait()
        return returned

    def fetch(self, returned: Any) -> Any:
        for argument, placed in zip(self.arguments, self._placed, strict=True):
            if argument.is_on_device and argument.value.size:
                self.memory.download(placed, argument.value)
        return self.answer(returned)

    def free(self) -> None:
        for argument, placed in zip(self.arguments, self._placed, strict=False):
            if argument.is_on_device:
                self.memory.free(placed)
        self._placed = []

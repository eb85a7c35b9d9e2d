"""What the runtime asks about a program's text, since the machine code does not say it."""

from typing import Protocol


class Source(Protocol):
    def parameter_names(self, kernel: str) -> list[str]: ...

    def mentions(self, name: str) -> bool: ...

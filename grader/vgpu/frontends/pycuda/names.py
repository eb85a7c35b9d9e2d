"""Which names real PyCUDA has. One that we lack is Unsupported; one that it lacks is an error.

tests/record_pycuda.py writes api.json. For each module it gives each name with a number's value,
"module", "class", "enum" or null. Each class and enum has an entry of its own.
"""

import json
from enum import IntEnum
from functools import cache
from pathlib import Path
from typing import Any, NoReturn, TypeVar

from grader.vgpu.frontends.cupy.api import unsupported

NAMES: dict[str, dict[str, Any]] = json.loads(Path(__file__).with_name("api.json").read_text())
NAMES["pycuda._driver"] = NAMES["pycuda.driver"]

_Class = TypeVar("_Class", bound=type)


class _Named(IntEnum):
    def __str__(self) -> str:
        return self.name


@cache
def enum(name: str) -> Any:
    kind: Any = _Named(name, NAMES[name])  # type: ignore[call-arg,arg-type]
    kind.names, kind.values = dict(kind.__members__), {int(member): member for member in kind}
    return kind


class _LackingMember:
    def __init__(self, name: str) -> None:
        self._name = name

    def __get__(self, instance: object, owner: type) -> NoReturn:
        unsupported(self._name)


def look_alike(kind: _Class) -> _Class:
    """For a class that is named as the real one is."""
    for name in NAMES[kind.__name__].keys() - dir(kind):
        setattr(kind, name, _LackingMember(f"PyCUDA's {kind.__name__}.{name}"))
    return kind

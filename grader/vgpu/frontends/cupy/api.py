"""Which names real CuPy has. One that we lack is Unsupported; one that it lacks is an error.

tests/record_cupy.py writes api.json. For each module and class it gives each name with a number's
value, a function's parameters, "ufunc", "module" or null.
"""

import json
import sys
from collections.abc import Callable
from functools import cache
from importlib import import_module
from importlib.abc import Loader
from importlib.machinery import ModuleSpec
from inspect import Parameter, Signature
from pathlib import Path
from types import ModuleType
from typing import Any, ClassVar, NoReturn

from grader.vgpu.errors import Unsupported
from grader.vgpu.frontends.cupy.session import entry

NAMES: dict[str, dict[str, Any]] = json.loads(Path(__file__).with_name("api.json").read_text())
LACKING = object()
PACKAGES = ("cupy", "cupyx", "cupy_backends")


@entry
def unsupported(what: str) -> NoReturn:
    raise Unsupported(what)


@cache
def signature(module: str, name: str) -> Signature:
    parameters: list[Parameter] = []
    kind: Any = Parameter.POSITIONAL_OR_KEYWORD
    for word in filter(None, NAMES[module][name][1:-1].split(",")):
        if word.startswith("**"):
            parameters.append(Parameter(word[2:], Parameter.VAR_KEYWORD))
        elif word.startswith("*"):
            parameters += [Parameter(word[1:], Parameter.VAR_POSITIONAL)] if word[1:] else []
            kind = Parameter.KEYWORD_ONLY
        elif word != "/":
            default = None if word.endswith("=") else Parameter.empty
            parameters.append(Parameter(word.rstrip("="), kind, default=default))
    return Signature(parameters)


class Lacking:
    """A name that a program may import, but not use."""

    def __init__(self, name: str) -> None:
        self._name = name

    def __call__(self, *arguments: object, **options: object) -> NoReturn:
        unsupported(self._name)

    __getitem__ = __instancecheck__ = __mro_entries__ = __bool__ = __int__ = __call__

    def __getattr__(self, name: str) -> NoReturn:
        if name.startswith("_"):
            raise AttributeError(name)
        unsupported(f"{self._name}.{name}")


class LookAlike:
    """The base of a class that stands in for the one that `_real` names."""

    _real: ClassVar[str]

    def __getattr__(self, name: str) -> Any:
        if name in NAMES[self._real]:
            unsupported(f"{self._real}.{name}")
        raise AttributeError(f"{type(self).__name__!r} object has no attribute {name!r}")


class Importer(Loader):
    """Makes each of a library's modules, from `find(module, name)`, which may give LACKING."""

    def __init__(
        self,
        find: Callable[[str, str], Any],
        names: dict[str, dict[str, Any]] = NAMES,
        packages: tuple[str, ...] = PACKAGES,
    ) -> None:
        self._find, self._names, self._packages = find, names, packages
        sys.meta_path.insert(0, self)

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        parent, _, child = name.rpartition(".")
        if name.partition(".")[0] not in self._packages:
            return None
        if parent in self._names and self._names[parent].get(child) != "module":
            return None
        return ModuleSpec(name, self, is_package=True)

    def exec_module(self, module: ModuleType) -> None:
        names = self._names.get(module.__name__, {})
        vars(module).update(
            __getattr__=lambda name: self._attribute(module, name),
            __dir__=lambda: list(names),
            __all__=[name for name in names if not name.startswith("_")],
        )

    def _attribute(self, module: ModuleType, name: str) -> Any:
        names, full_name = self._names.get(module.__name__), f"{module.__name__}.{name}"
        if (value := self._find(module.__name__, name)) is LACKING:
            if name.startswith("__") or (names is not None and name not in names):
                message = f"module {module.__name__!r} has no attribute {name!r}"
                raise AttributeError(message)
            known = (names or {}).get(name)
            if known == "module":
                return import_module(full_name)
            value = known if isinstance(known, int) else Lacking(full_name)
        setattr(module, name, value)
        return value

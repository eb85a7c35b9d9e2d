"""Import hooks: prepare a library when a program first asks for it, so that others start fast."""

import sys
from collections.abc import Callable, Iterable
from importlib.abc import Loader
from importlib.machinery import ModuleSpec
from types import ModuleType


class OnFirstImport(Loader):
    """Runs `prepare` in place of the first import of any of these packages.

    `prepare` must leave them in `sys.modules`, whether it imports them or makes them.
    """

    def __init__(self, packages: Iterable[str], prepare: Callable[[], None]) -> None:
        self._packages = set(packages)
        self._prepare = prepare
        self._is_preparing = False
        sys.meta_path.insert(0, self)

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        return ModuleSpec(name, self) if name in self._packages and not self._is_preparing else None

    def exec_module(self, module: ModuleType) -> None:
        del sys.modules[module.__name__]
        self._is_preparing = True
        try:
            self._prepare()
        finally:
            self._is_preparing = False

"""Stand-ins for the libraries that draw. Nobody sees a plot here, and none may cost a point.

They are used even where the real one is installed, so that every machine gives the same mark.
"""

import builtins
import dis
import sys
from collections.abc import Iterable, Iterator
from importlib.abc import Loader
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

_DRAWING = {"matplotlib", "mpl_toolkits", "pylab", "seaborn", "plotly", "IPython", "tqdm"}


class _Nothing:
    """Takes any use, and gives more of itself."""

    def _itself(self, *arguments: object, **options: object) -> "_Nothing":
        return self

    __call__ = __getitem__ = __setitem__ = __enter__ = __add__ = __mul__ = _itself

    def __getattr__(self, name: str) -> "_Nothing":
        if name.startswith("__"):
            raise AttributeError(name)
        return self

    def __exit__(self, *details: object) -> None:
        pass

    def __iter__(self) -> Iterator["_Nothing"]:
        """As many as the caller unpacks, as in `figure, (left, right) = subplots(1, 2)`."""
        caller = sys._getframe(1)
        operation, count = caller.f_code.co_code[caller.f_lasti : caller.f_lasti + 2]
        return iter([self] * (count if dis.opname[operation] == "UNPACK_SEQUENCE" else 1))


class _Progress(_Nothing):
    """A progress bar, whose loop must still run."""

    write = staticmethod(print)

    def __init__(self, iterable: Iterable[Any] = (), *details: object, **options: object) -> None:
        self._items = iterable

    def __iter__(self) -> Iterator[Any]:
        return iter(self._items)


class _StandIns(Loader):
    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        is_drawing = name.partition(".")[0] in _DRAWING
        return ModuleSpec(name, self, is_package=True) if is_drawing else None

    def exec_module(self, module: ModuleType) -> None:
        vars(module).update(__getattr__=_Nothing().__getattr__, get_ipython=lambda: None)
        if module.__name__.startswith("tqdm"):
            vars(module).update(tqdm=_Progress, trange=lambda *ends, **_: _Progress(range(*ends)))


def install() -> None:
    if not any(isinstance(hook, _StandIns) for hook in sys.meta_path):
        sys.meta_path.insert(0, _StandIns())
        vars(builtins).setdefault("display", print)  # as in a notebook

"""Stand-ins for the libraries that draw. Nobody sees a plot here, and none may cost a point.

They are used even where the real one is installed, so that every machine gives the same mark.
"""

import builtins
import dis
import importlib
import sys
from collections.abc import Iterable, Iterator
from importlib.abc import Loader
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

import numpy as np

from grader.vgpu.errors import Unsupported

_DRAWING = {"matplotlib", "mpl_toolkits", "pylab", "seaborn", "plotly", "IPython", "tqdm"}
_PYPLOT_NAMES = """
    annotate axes axhline axis axvline bar boxplot cla clf clim close cm colorbar contour contourf
    draw errorbar figure fill_between gca gcf grid hist hlines imshow ioff ion legend loglog matshow
    pause pcolor pcolormesh plot quiver rc rcParams savefig scatter semilogx semilogy show style
    subplot subplots subplots_adjust suptitle text tight_layout title twinx vlines xlabel xlim
    xscale xticks ylabel ylim yscale yticks
"""


class PlotStandIn:
    """Takes any use, and gives more of itself."""

    def _itself(self, *arguments: object, **options: object) -> "PlotStandIn":
        return self

    __call__ = __getitem__ = __setitem__ = __enter__ = __neg__ = _itself
    __add__ = __radd__ = __sub__ = __rsub__ = __mul__ = __rmul__ = __truediv__ = _itself

    def __len__(self) -> int:
        return 1

    def __getattr__(self, name: str) -> "PlotStandIn":
        if name.startswith("__"):
            raise AttributeError(name)
        return self

    def __exit__(self, *details: object) -> None:
        pass

    def __iter__(self) -> Iterator["PlotStandIn"]:
        """As many as the caller unpacks, as in `figure, (left, right) = subplots(1, 2)`."""
        caller = sys._getframe(1)
        operation, count = caller.f_code.co_code[caller.f_lasti : caller.f_lasti + 2]
        return iter([self] * (count if dis.opname[operation] == "UNPACK_SEQUENCE" else 1))


class _Progress(PlotStandIn):
    """A progress bar, whose loop must still run."""

    write = staticmethod(print)

    def __init__(self, iterable: Iterable[Any] = (), *details: object, **options: object) -> None:
        self._items = iterable

    def __iter__(self) -> Iterator[Any]:
        return iter(self._items)


def _progress_tool(name: str) -> Any:
    """Doing nothing would skip the student's loop, so an unknown one is refused."""
    if name in ("trange", "tnrange"):
        return lambda *ends, **options: _Progress(range(*ends))
    if name in ("tqdm", "tqdm_notebook", "tqdm_gui"):
        return _Progress
    if name in ("auto", "autonotebook", "notebook", "std", "gui", "rich"):
        return importlib.import_module(f"tqdm.{name}")
    raise AttributeError(name) if name.startswith("_") else Unsupported(f"tqdm's {name}")


class _StandIns(Loader):
    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        is_drawing = name.partition(".")[0] in _DRAWING
        return ModuleSpec(name, self, is_package=True) if is_drawing else None

    def exec_module(self, module: ModuleType) -> None:
        name, contents = module.__name__, vars(module)
        if name.startswith("tqdm"):
            contents.update(__getattr__=_progress_tool, __all__=["tqdm", "trange"])
            return
        contents.update(__getattr__=PlotStandIn().__getattr__, get_ipython=lambda: None)
        if name.endswith(("pyplot", "pylab")):
            contents.update(dict.fromkeys([*_PYPLOT_NAMES.split(), "plt"], PlotStandIn()))
        if name.endswith("pylab"):  # NumPy's names too, but for those that would hide Python's
            own = (key for key in np.__all__ if key in vars(np) and not hasattr(builtins, key))
            contents.update({key: getattr(np, key) for key in own if key[0] != "_"}, np=np)


def install() -> None:
    """Once a process."""
    sys.meta_path.insert(0, _StandIns())
    vars(builtins).setdefault("display", print)  # as in a notebook

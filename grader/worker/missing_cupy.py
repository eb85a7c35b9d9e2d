"""Notices that a machine with a GPU lacks CuPy, or a library of CUDA that CuPy loads on demand."""

import sys
import traceback

from grader.model.finding import Finding

_PACKAGES = ("cupy", "cupyx", "cupy_backends")


class MissingCupy:
    finding = Finding(
        code="unsupported",
        message="CuPy, or a CUDA library that it needs, is not installed beside this GPU.",
        hint="This is a limit of the machine, not a mistake. The points are left unmeasured.",
    )

    def __init__(self) -> None:
        self.was_missed = False  # even if the program went on without it
        sys.meta_path.append(self)  # last, and so asked only for what nobody else finds

    def find_spec(self, name: str, path: object = None, target: object = None) -> None:
        self.was_missed |= name in _PACKAGES

    @staticmethod
    def caused(error: BaseException | None) -> bool:
        """Whether CuPy failed to load something on the way to this error."""
        while error:
            frames = traceback.walk_tb(error.__traceback__)
            packages = {
                frame.f_globals.get("__name__", "").partition(".")[0] for frame, _ in frames
            }
            is_load = isinstance(error, ImportError) or "LibNotFound" in type(error).__name__
            if is_load and packages.intersection(_PACKAGES):
                return True
            error = error.__context__
        return False

"""Notices that a machine with a GPU lacks a library, or a part of CUDA that it loads on demand."""

import sys
import traceback

from grader.model.finding import Finding


class MissingLibrary:
    def __init__(self, what: str, packages: tuple[str, ...]) -> None:
        self.finding = Finding(
            code="unsupported",
            message=f"{what}, is not installed beside this GPU.",
            hint="This is a limit of the machine, not a mistake. The points are left unmeasured.",
        )
        self.was_missed = False  # even if the program went on without it
        self._packages = packages
        sys.meta_path.append(self)  # last, and so asked only for what nobody else finds

    def find_spec(self, name: str, path: object = None, target: object = None) -> None:
        self.was_missed |= name in self._packages

    def caused(self, error: BaseException | None) -> bool:
        """Whether the library failed to load something on the way to this error."""
        while error:
            frames = traceback.walk_tb(error.__traceback__)
            packages = {
                frame.f_globals.get("__name__", "").partition(".")[0] for frame, _ in frames
            }
            is_load = isinstance(error, ImportError) or "LibNotFound" in type(error).__name__
            if is_load and packages.intersection(self._packages):
                return True
            error = error.__context__
        return False


class MissingCupy(MissingLibrary):
    def __init__(self) -> None:
        packages = ("cupy", "cupyx", "cupy_backends")
        super().__init__("CuPy, or a CUDA library that it needs", packages)

"""Notices that a machine lacks a library, or a part of CUDA that it loads on demand."""

import sys
import traceback

from grader.model.codes import Code
from grader.model.finding import Finding
from grader.worker.lines.locator import StudentFiles

# A student's own machine may well have these. Any other name may be misspelt, or not handed in.
_WELL_KNOWN = {
    *("cffi", "cv2", "h5py", "imageio", "joblib", "networkx", "numexpr", "nvtx", "pandas", "PIL"),
    *("psutil", "pynvml", "scipy", "skimage", "sklearn", "sympy", "tabulate", "tqdm"),
}


def machine_limit(message: str) -> Finding:
    hint = "This is a limit of the machine, not a mistake. The points are left unmeasured."
    return Finding(code=Code.UNSUPPORTED, message=message, hint=hint)


def not_installed(error: BaseException, files: StudentFiles) -> Finding | None:
    if not (isinstance(error, ModuleNotFoundError) and error.name in _WELL_KNOWN):
        return None
    return machine_limit(f"The package {error.name} is not installed here.").at(files.blame(error))


class MissingLibrary:
    def __init__(self, what: str, packages: tuple[str, ...]) -> None:
        self.finding = machine_limit(f"{what}, is not installed beside this GPU.")
        self.was_missed = False  # even if the program went on without it
        self._packages = packages
        sys.meta_path.append(self)  # last, and so asked only for what nobody else finds

    def find_spec(self, name: str, path: object = None, target: object = None) -> None:
        self.was_missed |= name in self._packages

    def caused(self, error: BaseException | None) -> bool:
        """Whether the library failed to load something on the way to this error."""
        while error:
            inside = {
                frame.f_code.co_name
                for frame, _ in traceback.walk_tb(error.__traceback__)
                if frame.f_globals.get("__name__", "").partition(".")[0] in self._packages
            }
            is_load = isinstance(error, ImportError) or "LibNotFound" in type(error).__name__
            if (inside and is_load) or "<module>" in inside:
                return True
            error = error.__context__
        return False


class MissingCupy(MissingLibrary):
    def __init__(self) -> None:
        packages = ("cupy", "cupyx", "cupy_backends")
        super().__init__("CuPy, or a CUDA library that it needs", packages)

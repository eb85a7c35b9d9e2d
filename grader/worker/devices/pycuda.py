"""Prepares the real PyCUDA on a GPU. CUPTI records its work as it does any other's."""

import contextlib
import os
import shutil
import sys
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

from grader.worker.compilers import newer_gcc
from grader.worker.errors.missing_library import MissingLibrary
from grader.worker.startup.import_hooks import OnFirstImport

_EMPTY_KERNEL = 'extern "C" __global__ void idle() {}'


class RealPycuda(MissingLibrary):
    def __init__(self) -> None:
        super().__init__("PyCUDA, or the nvcc and C++ compiler that it needs", ("pycuda",))
        OnFirstImport(["pycuda"], self._install)

    def _install(self) -> None:
        try:
            from pycuda import compiler, driver

            _use_the_primary_context(driver)
        except Exception as error:  # it may have been built for another CUDA
            self.was_missed = True
            raise ImportError(f"PyCUDA cannot be used here: {error}") from error
        put_nvcc_on_the_path()
        compiler.compile_plain = self._watched(_for_this_system(compiler.compile_plain))
        _keep_modules_loaded(driver)

    def _watched(self, compile_plain: Callable[..., bytes]) -> Callable[..., bytes]:
        """A failure is the machine's if even an empty kernel for this card fails."""

        @cache
        def works() -> bool:
            with contextlib.suppress(Exception):
                card = sys.modules["pycuda.driver"].Device(0).compute_capability()
                options = ["-arch", "sm_{}{}".format(*card)]
                return bool(compile_plain(_EMPTY_KERNEL, options, False, "nvcc", False))
            return False

        def watched(*arguments: Any, **options: Any) -> bytes:
            try:
                return compile_plain(*arguments, **options)
            except Exception:
                self.was_missed |= not works()
                raise

        return watched


def _for_this_system(compile_plain: Callable[..., bytes]) -> Callable[..., bytes]:
    def adapted(source: str, options: list[str], *rest: Any, **named: Any) -> bytes:
        first = newer_gcc.options(shutil.which("nvcc") or "")
        return compile_plain(source, [*first, *options], *rest, **named)

    return adapted


def _use_the_primary_context(driver: Any) -> None:
    """In place of every context that the program makes, and even if it makes none.

    We wait, clear the cache and look for other programs there. Work in a second context would be
    missed by the wait, and would take turns with ours as another program's does.
    """

    def make_context(device: Any, flags: int = 0) -> Any:
        context = device.retain_primary_context()
        context.push()
        return context

    def pop() -> None:
        """The push that belongs to it may have been pruned, or made by an earlier import."""
        real_pop()
        if driver.Context.get_current() is None:
            make_context(driver.Device(0))

    driver.init()
    make_context(driver.Device(0))
    real_pop = driver.Context.pop
    driver.Device.make_context, driver.Context.pop = make_context, staticmethod(pop)


def _keep_modules_loaded(driver: Any) -> None:
    """CUPTI may give a new kernel the name of one that has been unloaded."""
    load, kept = driver.module_from_buffer, []

    def load_and_keep(*arguments: Any, **options: Any) -> Any:
        kept.append(load(*arguments, **options))
        return kept[-1]

    driver.module_from_buffer = load_and_keep


def put_nvcc_on_the_path() -> None:
    """The toolkit's that the machine names, else the one on the path, else that of the wheel."""
    homes = (os.environ.get(name) for name in ("CUDA_HOME", "CUDA_PATH"))
    path = os.environ.get("PATH", os.defpath)
    # Not every folder on the import path: the submission's is among them.
    installed = (Path(entry) for entry in sys.path if entry.endswith("-packages"))
    folders = [
        *(f"{home}/bin" for home in homes if home),
        path,
        *(str(folder) for root in installed for folder in sorted(root.glob("nvidia/cu*/bin"))),
        "/usr/local/cuda/bin",
    ]
    if nvcc := shutil.which("nvcc", path=os.pathsep.join(folders)):
        os.environ["PATH"] = os.pathsep.join([os.path.dirname(nvcc), path])

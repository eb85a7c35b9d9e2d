"""Runs a submission as a whole program: arguments, input and files in; status and files out.

Its standard streams are files, so the system's limit on a file's size also stops endless output.
The grader starts a new worker for each run, so nothing is left over from the last one.
"""

import ast
import contextlib
import faulthandler
import io
import os
import resource
import shutil
import signal
import sys
import tempfile
import threading
from collections.abc import Iterator
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np
from numpy.typing import NDArray

from grader.model import wire
from grader.model.codes import Code
from grader.model.finding import Finding
from grader.model.messages import Load, ProgramStart
from grader.worker.clocks.deadline import CRASH_REPORTS
from grader.worker.compilers.commands import Refusal
from grader.worker.host_code import rewriting
from grader.worker.lines.locator import StudentFiles
from grader.worker.loading.local_imports import OwnImports

Bytes = NDArray[np.uint8]

_SHOWN_BYTES = 1024  # of each stream, for the report
_STREAMS = ("stdin", "stdout", "stderr")


class ProgramRun:
    """Its working folder starts with the submission's files and those that the check gave."""

    def __init__(self, start: ProgramStart, inputs: tuple[Any, ...], files: StudentFiles) -> None:
        self._start = start
        self._streams = Path(tempfile.mkdtemp(prefix="streams-"))
        self._folder = Path(tempfile.mkdtemp(prefix="run-"))
        shutil.copytree(
            files.folder, self._folder, copy_function=shutil.copyfile, dirs_exist_ok=True
        )
        stdin, given = inputs
        (self._streams / "stdin").write_bytes(stdin)
        for folder in (self._folder, *self._folder.rglob("*/")):
            folder.chmod(0o755)
        for name, content in given.items():
            (self._folder / name).parent.mkdir(parents=True, exist_ok=True)
            (self._folder / name).write_bytes(content)
        for path in self._files():
            os.utime(path, ns=(0, 0))  # so that one which is written shows

    @contextlib.contextmanager
    def redirected(self) -> Iterator[None]:
        saved = [os.dup(number) for number in range(len(_STREAMS))]
        for number, name in enumerate(_STREAMS):
            opened = os.open(self._streams / name, os.O_RDWR | os.O_CREAT)
            os.dup2(opened, number)
            os.close(opened)
        os.chdir(self._folder)
        hard = resource.getrlimit(resource.RLIMIT_FSIZE)[1]
        most = self._start.max_file_bytes
        resource.setrlimit(resource.RLIMIT_FSIZE, (most if hard < 0 else min(most, hard), hard))
        try:
            yield
        finally:
            for stream in (sys.stdout, sys.stderr):
                with contextlib.suppress(OSError, ValueError):
                    stream.flush()
            for number, descriptor in enumerate(saved):
                os.dup2(descriptor, number)

    def show_output(self) -> None:
        for name in _STREAMS[1:]:
            with (self._streams / name).open("rb") as file:
                os.write(2, file.read(_SHOWN_BYTES))

    def outcome(self, status: int) -> tuple[int, Bytes, Bytes, dict[str, Bytes]]:
        written = [path for path in self._files() if path.stat().st_mtime_ns]
        most = self._start.max_total_bytes
        if len(written) > wire.MAX_ITEMS or sum(path.stat().st_size for path in written) > most:
            message = f"The program wrote over {wire.MAX_ITEMS:,} files, or {most >> 20} MB in all."
            raise Refusal(Finding(code=Code.TOO_MUCH_OUTPUT, message=message))
        out, errors = (np.fromfile(self._streams / name, np.uint8) for name in _STREAMS[1:])
        files = {
            str(path.relative_to(self._folder)): np.fromfile(path, np.uint8) for path in written
        }
        return status & 0xFF, out, errors, files

    def _files(self) -> list[Path]:
        paths = sorted(self._folder.rglob("*"))
        return [path for path in paths if path.is_file() and not path.is_symlink()]


def as_words(files: dict[str, Bytes]) -> list[NDArray[np.uint32]]:
    """In which the virtual GPU's patterns for unset and stale cells can be seen."""
    return [content[: content.size // 4 * 4].view(np.uint32) for content in files.values()]


def run_python(load: Load, arguments: list[str], files: StudentFiles) -> int:
    """As `__main__`. Returns its status."""
    # Python would ignore the signal, and a loop that catches the error would then never end.
    signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
    faulthandler.register(signal.SIGXFSZ, CRASH_REPORTS, chain=True)
    module = sys.modules["__main__"] = ModuleType("__main__")
    module.__file__ = str(files.folder / load.file)
    sys.argv = arguments
    sys.path += [str(Path(module.__file__).parent), str(files.folder)]
    OwnImports(files, lambda other: _run(Path(str(other.__file__)), other)).install()
    try:
        for name in load.cells or [load.file]:
            if load.cells:
                files.add_text(name, (files.folder / name).read_text())
            _run(files.folder / name, module)
        threading._shutdown()  # type: ignore[attr-defined]  # waits for them, as Python does
    except SystemExit as end:
        if not isinstance(end.code, int | None):
            print(end.code, file=sys.stderr)
        return end.code if isinstance(end.code, int) else int(end.code is not None)
    finally:
        for value in list(vars(module).values()):  # Python would close them as it ends
            if isinstance(value, io.IOBase):
                with contextlib.suppress(OSError, ValueError):
                    value.flush()
    return 0


def _run(path: Path, module: ModuleType) -> None:
    rewriting.run(ast.parse(path.read_bytes(), str(path)), str(path), vars(module))

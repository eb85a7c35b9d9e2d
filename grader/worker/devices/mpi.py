"""Finds MPI on this machine, and sends the calls of mpi4py to the virtual GPU."""

import ctypes
import re
import tempfile
from collections.abc import Callable, Sequence
from functools import cache
from importlib import metadata
from pathlib import Path

from grader.vgpu.frontends.mpi import dispatch, library
from grader.worker.compilers import commands, stubs

# The name must not be that of a compiled program's harness.
_ENTER = """#define grade_enter grade_enter_mpi
__UINT64_TYPE__ (*grade_mpi_handler)(const char *, __UINT64_TYPE__ *);
__UINT64_TYPE__ grade_enter(const char *name, __UINT64_TYPE__ *words) {
    return poll_fails(name, words) ? 0 : grade_mpi_handler(name, words);
}"""
_Word = ctypes.c_uint64
_Callback = ctypes.CFUNCTYPE(_Word, ctypes.c_char_p, ctypes.POINTER(_Word))
_callbacks: list[object] = []  # C holds them


def header() -> Path:
    """Raises if MPICH is missing."""
    if not (library.installed("libmpi.so.12") and (path := library.installed("mpi.h"))):
        raise commands.missing("MPI needs the package mpich, which is missing.", library.INSTALL)
    return path


@cache
def stubs_for_python() -> ctypes.CDLL:
    """Loaded before MPICH, they take its functions' places. Raises if a part is missing."""
    declared = header().with_name("mpi_proto.h").read_text()
    if not any(metadata.distributions(name="mpi4py")):
        raise commands.missing("MPI needs the package mpi4py, which is missing.", library.INSTALL)
    names = sorted(set(re.findall(r"^int (MPI_\w+)\(", declared, re.MULTILINE)))
    names = [name for name in names if not dispatch.is_left_to_library(name)]
    with tempfile.TemporaryDirectory(prefix="grade-build-") as folder:
        path = stubs.library(names, Path(folder), "mpi.so", start=stubs.POLLS.read_text() + _ENTER)
        return ctypes.CDLL(str(path), ctypes.RTLD_GLOBAL)


def polls_fail_until() -> ctypes.c_double:
    return ctypes.c_double.in_dll(stubs_for_python(), "grade_polls_fail_until")


def connect_python(answer: Callable[[str, Sequence[int]], int]) -> None:
    """No exception can cross MPICH's interface, so mpi4py is given an error to raise."""

    def handle(name: bytes, words: Sequence[int]) -> int:
        try:
            return answer(name.decode(), words)
        except BaseException:  # the device has noted it
            return library.ERR_OTHER

    _callbacks.append(callback := _Callback(handle))
    place = ctypes.c_void_p.in_dll(stubs_for_python(), "grade_mpi_handler")
    place.value = ctypes.cast(callback, ctypes.c_void_p).value

"""The Python side of work_counter.c: which threads computed on a call's tracers."""

import ctypes
import platform
import re
import shutil
import signal
import tempfile
import time
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import NamedTuple

from grader.model.trace import CpuWork, ThreadWork
from grader.worker.compilers import commands
from grader.worker.devices import processor
from grader.worker.threads import sources

_SOURCE = Path(__file__).with_suffix(".c")
_THREADS = 64
_SITES = 64
_MAX_INSTRUCTIONS = 300_000  # each takes microseconds
_ARMING_SECONDS = 10
_Word = ctypes.c_uint64


class Site(NamedTuple):
    """An instruction at which tracers were met, with the arithmetic that was followed from it."""

    number: int
    address: int
    instructions: int
    wide: int
    threads: int  # a bit for each


@contextmanager
def counting(work: CpuWork, left_out: Collection[Site] = ()) -> Iterator[None]:
    """Fills in `work`, or says in it why not."""
    library = _library()
    if isinstance(library, str):
        work.unseen = library
        yield
        return
    work.has_avx2 = bool(processor.simd_options())
    with _trapping(library, -1, sum(1 << site.number for site in left_out)):
        yield
    rows = (_Word * len(ThreadWork.__struct_fields__) * _THREADS).in_dll(library, "grade_threads")
    work.threads = [ThreadWork(*row) for row in rows if row[0]]
    work.results, work.tracer_uses = _number(library, "results"), _number(library, "tracer_uses")
    work.may_overlap = bool(_number(library, "may_overlap"))
    if _number(library, "instructions") >= _MAX_INSTRUCTIONS:
        work.unseen = "the call did far more arithmetic than can be followed"


def sites() -> list[Site]:
    """Those of the last call that was counted whole."""
    if isinstance(library := _library(), str):
        return []
    rows = (_Word * (len(Site._fields) - 1) * _SITES).in_dll(library, "grade_sites")
    return [Site(number, *row) for number, row in enumerate(rows) if row[1]]


@contextmanager
def perturbing(site: Site) -> Iterator[None]:
    """Changes the last place of what is computed there."""
    library = _library()
    assert not isinstance(library, str)
    with _trapping(library, site.number, 0):
        yield


@contextmanager
def _trapping(library: ctypes.CDLL, nudged: int, left_out: int) -> Iterator[None]:
    arming = signal.SIGRTMIN + 3
    library.grade_begin(_Word(_MAX_INSTRUCTIONS), arming, nudged, _Word(left_out))
    try:
        sent = sum(not library.grade_arm(thread, arming) for thread in _listening(arming))
        due = time.monotonic() + _ARMING_SECONDS
        while _number(library, "armed") < sent and time.monotonic() < due:
            time.sleep(0.001)
        yield
    finally:
        library.grade_end()


def _number(library: ctypes.CDLL, name: str) -> int:
    return _Word.in_dll(library, f"grade_{name}").value


def _listening(number: int) -> Iterator[int]:
    """The threads of this process that do not block the signal."""
    for task in list(Path("/proc/self/task").iterdir()):
        with suppress(OSError):  # it has ended
            blocked = re.search(r"SigBlk:\s*(\w+)", (task / "status").read_text())
            if not (blocked and int(blocked[1], 16) >> (number - 1) & 1):
                yield int(task.name)


@cache
def _library() -> ctypes.CDLL | str:
    """Or why there is none."""
    if platform.machine() != "x86_64":
        return f"that takes an x86-64 processor, and this is {platform.machine()}"
    if not (compiler := shutil.which("gcc") or shutil.which("cc")):
        return "that takes gcc, which is missing"
    command = [compiler, "-O2", "-fPIC", "-shared", _SOURCE.name, "-otally.so"]
    with tempfile.TemporaryDirectory(prefix="grade-tally-") as name:
        text = sources.place(_SOURCE, Path(name))
        try:
            built = commands.built(command, Path(name), text, "tally.so")
            return ctypes.CDLL(str(built))
        except (commands.BuildError, OSError):
            return "that takes gcc, which does not work here"

"""Times of the CPU references. They are measured once a machine, so that marks repeat."""

import os
import platform
import re
import time
from collections.abc import Callable
from contextlib import closing, suppress
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from grader.checks.outcomes import Unmeasured, as_grader_fault
from grader.checks.timing.timed_call import Invocation, timed
from grader.sandbox.cache import CacheFolder, digest

if TYPE_CHECKING:
    from grader.checks.calling.context import GradingContext

Problem = Callable[[np.random.Generator, int], tuple[Any, ...]]

BASELINE = "cpu"
WARM_UP_SIZE = 8
_MAX_RUNS = 3
_SECONDS = 2  # after which no further run is begun


def cpu_ms(
    context: "GradingContext",
    problem: Problem,
    size: int,
    name: str = BASELINE,
    call: Invocation | None = None,
) -> float:
    """The best of a few runs. The baseline has one core, and any other reference has all."""
    if context.assignment.release and not context.assignment.reference(name).is_dir():
        raise Unmeasured("hidden", "Speed is measured when your work is handed in.")
    rng, times = np.random.default_rng(0), list[float]()
    small = problem(rng, WARM_UP_SIZE)  # it tells this problem from the assignment's others
    cache = CacheFolder(f"times-{_identity(context, name)}")
    key = digest([repr(small).encode(), str(size).encode()])
    with suppress(KeyError, ValueError):
        if 0 < (kept := float(cache.read()[key])) < float("inf"):
            return kept
    threads = 1 if name == BASELINE else cores()
    runner = context.reference(name, "cpu", threads)
    with closing(runner), as_grader_fault(f"The reference {name} failed"):
        timed(runner, call, small)
        arguments, due = problem(rng, size), time.monotonic() + _SECONDS
        while len(times) < _MAX_RUNS and (not times or time.monotonic() < due):
            run = timed(runner, call, arguments)
            times.append(run.call_ms - run.waited_ms)
    cache.add({key: repr(min(times)).encode()})
    return min(times)


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _identity(context: "GradingContext", name: str) -> str:
    """Home folders are shared across a cluster, so the machine is a part of it."""
    assignment = context.assignment
    folders = (assignment.folder, assignment.reference(name))
    files = [
        path.read_bytes()
        for folder in folders
        for path in sorted(folder.glob("*.*"))
        if path.is_file()
    ]
    cpu = Path("/proc/cpuinfo")
    model = re.findall(r"model name.*", cpu.read_text())[:1] if cpu.exists() else []
    # The version of grade fixes that of Numba.
    setting = (platform.node(), model, cores(), context.sandbox.name, version("grade"), name)
    return digest([repr(setting).encode(), *files])

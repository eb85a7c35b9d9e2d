"""When the worker's memory is full, finds the student's line that holds it.

Some memory is held in reserve, so that an allocation fails while there is still room to explain
why. For Python, the largest variable is then measured, and the line that fills it is blamed. For C,
leaks.c has kept a tally by line.
"""

import _thread
import ast
import ctypes
import gc
import itertools
import re
import resource
import sys
import traceback
from collections import deque
from contextlib import suppress
from pathlib import Path
from time import sleep
from typing import Any

import numpy as np

from grader.model.codes import Code
from grader.model.finding import Finding, Location
from grader.vgpu.errors import Unsupported
from grader.worker.lines import sources
from grader.worker.lines.locator import StudentFiles

_RESERVE = 1 / 32  # of the limit: for libraries that load late, and for explaining
_LEAK_SHARE = 0.6  # of the limit
_SAMPLES = 16  # of a container's items
_DEPTH = 4
_GROWING = {"append", "appendleft", "extend", "insert", "add", "update", "setdefault", "put"}
_LOW_BYTES = 512 << 20  # left on the machine
_LOOK_SECONDS = 0.05

_allowed = sys.maxsize  # the bytes beyond which an allocation fails


def hold_reserve() -> None:
    """So that an allocation fails, at a line, before the sandbox ends the worker without one."""
    hard = resource.getrlimit(resource.RLIMIT_DATA)[1]
    if hard != resource.RLIM_INFINITY:
        sizes = _sizes("/proc/self/status")
        uncounted = max(sizes.get("VmRSS", 0) - sizes.get("VmData", 0), 0)
        _allow(hard - uncounted - int(hard * _RESERVE))


def use_reserve() -> None:
    _set_limit(resource.getrlimit(resource.RLIMIT_DATA)[1])


def stop_before_the_machine_is_full() -> None:
    """A script's limit may be more than other programs have left. Linux would then kill it."""

    def watch() -> None:
        with suppress(Exception):
            while not is_filling(_sizes("/proc/meminfo"), own := _sizes("/proc/self/status")):
                sleep(_LOOK_SECONDS)
            _allow(own["VmData"])

    _thread.start_new_thread(watch, ())  # which `threading` does not list


def is_filling(machine: dict[str, int], own: dict[str, int]) -> bool:
    is_low = machine["MemAvailable"] + machine["SwapFree"] < _LOW_BYTES
    return is_low and own["VmRSS"] > machine["MemTotal"] / 4


def holder(error: BaseException | None, files: StudentFiles) -> Finding | None:
    """If one variable, or one line of native code, holds most of the memory."""
    least = _LEAK_SHARE * _allowed
    if files.native_here:
        return _native_holder(error, files, least)
    return _variable(error, files, least)


def _native_holder(
    error: BaseException | None, files: StudentFiles, least: float
) -> Finding | None:
    found = (ctypes.c_uint64 * 3)()
    ctypes.CDLL(None).grade_holder(found)
    offset, nbytes, is_sample = found
    is_sample &= not isinstance(error, Unsupported)  # the device may then hold more
    if not (nbytes >= least or is_sample) or not (where := files.native_at([offset])):
        return None
    amount = "Thousands of arrays" if is_sample else f"{nbytes >> 20:,} MB of the host's memory"
    return Finding(
        code=Code.OUT_OF_MEMORY,
        message=f"{amount} that this line allocated had not been freed when memory ran out.",
        hint="Free each array when it is no longer needed, or allocate it once, before the loop.",
    ).at(where)


def _variable(error: BaseException | None, files: StudentFiles, least: float) -> Finding | None:
    walked = traceback.walk_tb(error.__traceback__ if error else None)
    frames = [frame for frame, line in walked if files.resolve(frame.f_code.co_filename, line)]
    modules = sources.namespaces(files)
    own = {names["__name__"] for names in modules}
    scopes = (*(frame.f_locals for frame in frames), *modules)
    sizes = ((_size(value, own), name) for names in scopes for name, value in list(names.items()))
    nbytes, name = max(sizes, default=(0, ""))
    if nbytes < least:
        return None
    # Other functions may have a variable of the same name.
    running = {
        files.resolve(frame.f_code.co_filename, line or 0)
        for frame in frames
        for *_, line in frame.f_code.co_lines()
    }
    failed = files.blame(error) if error else None
    lines = _lines_that_fill(name, files)
    return Finding(
        code=Code.OUT_OF_MEMORY,
        message=f"Memory ran out while `{name}` held most of it.",
        hint="Does it keep growing? Keep only what you still need.",
    ).at(max(lines, key=lambda line: (line == failed, line in running, line), default=failed))


def _size(value: Any, own_modules: set[str], depth: int = _DEPTH) -> float:
    """An estimate, from a few of its parts. A device array's memory is not the host's."""
    if isinstance(value, np.ndarray):
        return float(_owner(value).nbytes)
    if isinstance(value, list | tuple | set | deque | dict):
        parts = value.values() if isinstance(value, dict) else value
    elif type(value).__module__ in own_modules:
        parts = gc.get_referents(value)
    else:
        return sys.getsizeof(value) if type(value).__module__ == "builtins" else 0
    step = max(len(parts) // _SAMPLES, 1)
    sample = list(itertools.islice(parts, 0, len(parts) if depth else 0, step))
    different = {id(_owner(part)): part for part in sample}.values()
    # With repeats among them, the rest may be more of the same.
    scale = step if len(different) == len(sample) else 1
    return sys.getsizeof(value) + scale * sum(_size(p, own_modules, depth - 1) for p in different)


def _owner(value: Any) -> Any:
    """Of a view's memory."""
    while isinstance(value, np.ndarray) and isinstance(value.base, np.ndarray):
        value = value.base
    return value


def _lines_that_fill(name: str, files: StudentFiles) -> list[Location]:
    """Those that add to it, or else those that set it."""
    adding, setting = [], []
    for node, where in sources.nodes(files):
        match node:
            case ast.Call(ast.Attribute(target, method)) if method in _GROWING:
                adding += [where] * (_root(target) == name)
            case ast.AugAssign(target) | ast.Subscript(target, ctx=ast.Store()):
                adding += [where] * (_root(target) == name)
            case ast.Name(found, ast.Store()) if found == name:
                setting.append(where)
    return adding or setting


def _root(node: ast.expr) -> str:
    while isinstance(node, ast.Attribute | ast.Subscript):
        node = node.value
    return node.id if isinstance(node, ast.Name) else ""


def _sizes(path: str) -> dict[str, int]:
    lines = re.findall(r"(\w+):\s+(\d+) kB", Path(path).read_text())
    return {name: int(kilobytes) << 10 for name, kilobytes in lines}


def _allow(nbytes: int) -> None:
    global _allowed
    _set_limit(_allowed := nbytes)


def _set_limit(nbytes: int) -> None:
    resource.setrlimit(resource.RLIMIT_DATA, (nbytes, resource.getrlimit(resource.RLIMIT_DATA)[1]))

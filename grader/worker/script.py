"""Runs a whole script or notebook on the virtual GPU, as `__main__`."""

import ast
import contextlib
import faulthandler
import importlib
import io
import linecache
import os
import sys
import threading
import traceback
import warnings
from types import ModuleType
from typing import Any

import msgspec
import numpy as np
from numba.cuda.core.errors import NumbaPerformanceWarning
from numpy.typing import NDArray

from grader.model.finding import Finding
from grader.model.messages import Execute, Reply
from grader.model.script import Activity, Cell, split_cell_name
from grader.model.trace import Trace
from grader.vgpu.budget import Budget
from grader.vgpu.leaks import Leaks
from grader.worker.console import Console
from grader.worker.deadline import Deadline
from grader.worker.explain import explain
from grader.worker.locator import StudentFiles
from grader.worker.virtual import VirtualDevice


def execute(request: Execute, files: StudentFiles, reply: Reply) -> None:
    budget = Budget.for_script(request.memory_bytes, request.cores)
    deadline = Deadline()
    if request.streams:
        faulthandler.enable(os.dup(2))  # a crash is still the grader's to explain
        for number, stream in enumerate(request.streams):
            os.dup2(stream, number)
    console = Console(lambda: leaks.note_nan())
    device = VirtualDevice(files, deadline, budget=budget, progress=console.progress)
    leaks = Leaks(device.gpu)
    # They are about a real card, and come at every small launch.
    warnings.simplefilter("ignore", NumbaPerformanceWarning)
    module = _new_main(request, files)
    failure: BaseException | None = None
    with device.running(reply):
        try:
            for cell in request.cells:
                _run_cell(cell, module, files)
            threading._shutdown()  # type: ignore[attr-defined]  # waits for them, as Python does
        except BaseException as error:
            failure = error
        console.clear()
        has_failed = isinstance(failure, AssertionError)
        leaks.judge(_variables(module, failure, files), has_failed=has_failed)
    if failure and not reply.error:
        reply.error = _explained(failure, files)
    reply.activity, reply.trace = Activity.of(reply.trace), Trace()
    for value in vars(module).values():  # the process ends without closing them
        if isinstance(value, io.IOBase):
            with contextlib.suppress(OSError, ValueError):
                value.flush()


def _new_main(request: Execute, files: StudentFiles) -> ModuleType:
    module = sys.modules["__main__"] = ModuleType("__main__")
    sys.argv = request.arguments
    sys.path.insert(0, str(files.folder))
    for cell in request.cells:
        files.add_text(cell.name, cell.source)
        if split_cell_name(cell.name)[1]:
            vars(module)["display"] = print
        else:
            module.__file__ = str(files.folder / cell.name)
    return module


def _run_cell(cell: Cell, module: ModuleType, files: StudentFiles) -> None:
    path = str(files.folder / cell.name)
    linecache.cache[path] = (len(cell.source), None, cell.source.splitlines(True), path)
    importlib.invalidate_caches()  # the last cell may have written a module
    body = ast.parse(cell.source, path).body
    # A notebook shows the value of a cell's last expression.
    shows = split_cell_name(cell.name)[1] and not cell.source.rstrip().endswith(";")
    last = [body.pop()] if shows and body and isinstance(body[-1], ast.Expr) else []
    exec(compile(ast.Module(body, []), path, "exec", dont_inherit=True), vars(module))
    if last:
        exec(compile(ast.Interactive(last), path, "single", dont_inherit=True), vars(module))


def _variables(
    module: ModuleType, failure: BaseException | None, files: StudentFiles
) -> list[NDArray[Any]]:
    frames = traceback.walk_tb(failure.__traceback__ if failure else None)
    scopes = [f.f_locals for f, line in frames if files.resolve(f.f_code.co_filename, line)]
    values = [value for scope in (vars(module), *scopes) for value in list(scope.values())]
    # A view of mapped memory may outlive the memory, so only what owns its data is looked at.
    arrays = [v for v in values if type(v) is np.ndarray and _is_on_heap(v)]
    return arrays + [np.array(v) for v in values if isinstance(v, float | np.floating)]


def _is_on_heap(array: Any) -> bool:
    while isinstance(array, np.ndarray) and not array.flags.owndata:
        array = array.base
    return isinstance(array, np.ndarray)


def _explained(failure: BaseException, files: StudentFiles) -> Finding | None:
    if not isinstance(failure, SystemExit):
        finding = explain(failure, files)
        return (
            msgspec.structs.replace(finding, hint="") if isinstance(failure, EOFError) else finding
        )
    if failure.code in (None, 0):
        return None
    how = f"status {failure.code}" if isinstance(failure.code, int) else f"`{failure.code}`"
    return Finding(code="exception", message=f"The script ended itself with {how}.").at(
        files.blame(failure)
    )

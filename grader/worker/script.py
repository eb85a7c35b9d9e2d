"""Runs a whole script or notebook on the virtual GPU, as `__main__`."""

import ast
import contextlib
import faulthandler
import gc
import importlib
import io
import linecache
import os
import sys
import threading
import warnings
from types import FrameType, ModuleType

import msgspec

from grader.model.finding import Finding
from grader.model.messages import Execute, Reply
from grader.model.script import Activity, Cell, shortened, split_cell_name
from grader.vgpu.budget import Budget
from grader.vgpu.leaks import Leaks
from grader.worker import variables
from grader.worker.children import Children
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
    console = Console(lambda: _note_print(leaks, files, sys._getframe()))
    device = VirtualDevice(files, deadline, budget=budget, progress=console.progress)
    gc.freeze()  # the libraries need not be searched for garbage
    leaks = Leaks(device.gpu)
    children = Children(device.gpu)
    from numba.cuda.core.errors import NumbaPerformanceWarning  # late: the device loads it faster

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
        if isinstance(failure, AssertionError):
            _note_assertion(leaks, files, failure)
        children.gather()
        leaks.judge(variables.own_copies(list(vars(module).values())))
    if failure and not reply.error:
        reply.error = _explained(failure, files)
    reply.trace.operations += children.operations
    reply.activity, reply.trace = Activity.of(reply.trace), shortened(reply.trace)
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


def _note_print(leaks: Leaks, files: StudentFiles, frame: FrameType | None) -> None:
    while frame and not (where := files.resolve(frame.f_code.co_filename, frame.f_lineno)):
        frame = frame.f_back
    if frame:
        leaks.note_complaint(variables.on_line(frame, frame.f_lasti), where)


def _note_assertion(leaks: Leaks, files: StudentFiles, error: AssertionError) -> None:
    entry, own = error.__traceback__, None
    while entry:
        own = entry if files.resolve(entry.tb_frame.f_code.co_filename, 0) else own
        entry = entry.tb_next
    if own:
        leaks.note_complaint(variables.on_line(own.tb_frame, own.tb_lasti), files.blame(error))


def _explained(failure: BaseException, files: StudentFiles) -> Finding | None:
    if not isinstance(failure, SystemExit):
        finding = explain(failure, files)
        if isinstance(failure, ModuleNotFoundError) and finding.code == "exception":
            hint = (
                f"The script runs in grade's own Python. Install it with `{sys.executable} -m pip`."
            )
            return msgspec.structs.replace(finding, hint=hint)
        return (
            msgspec.structs.replace(finding, hint="") if isinstance(failure, EOFError) else finding
        )
    if failure.code in (None, 0):
        return None
    how = f"status {failure.code}" if isinstance(failure.code, int) else f"`{failure.code}`"
    return Finding(code="exception", message=f"The script ended itself with {how}.").at(
        files.blame(failure)
    )

"""Runs a whole native program on the virtual GPU, from its `main`."""

import faulthandler
import os

from msgspec.structs import replace

from grader.model.finding import REFUSAL_CODES, Finding
from grader.model.messages import Execute, Reply
from grader.model.script import Activity, shortened
from grader.vgpu.budget import Budget
from grader.vgpu.errors import Halt, Unsupported
from grader.vgpu.leaks import Leaks
from grader.worker.console import Console
from grader.worker.deadline import Deadline
from grader.worker.explain import explain
from grader.worker.locator import StudentFiles
from grader.worker.native.endings import Exit
from grader.worker.native.program import NativeProgram
from grader.worker.native.programs import Refusal
from grader.worker.native.virtual import Virtual
from grader.worker.virtual import VirtualDevice


def execute(request: Execute, files: StudentFiles, reply: Reply) -> None:
    assert request.native
    budget, deadline = Budget.for_script(request.memory_bytes, request.cores), Deadline()
    faulthandler.enable(os.dup(2))  # a crash is still the grader's to explain
    console = Console(lambda: None)
    device = VirtualDevice(
        files, deadline, numba_now=False, budget=budget, progress=console.progress
    )
    leaks, ground = Leaks(device.gpu), Virtual(device, files, hides_pending=True)
    name = request.cells[0].name
    try:
        program = NativeProgram(request.native, name, files, ground, deadline, request.seconds)
    except Refusal as refusal:
        reply.error = refusal.finding
        return
    for number, stream in enumerate(request.streams or ()):
        os.dup2(stream, number)
    with device.running(reply):
        try:
            reply.error = _run(program, request.arguments, files)
        finally:
            program.remove_files()
        console.clear()
        if reply.error:  # its own check may have seen the poison
            device.gpu.use_unset(*device.gpu.memory.escaped)
        leaks.judge([])
    if ground.runtime.has_explained_an_error and not reply.error:
        reply.findings = [
            replace(item, severity="advice") if item.code in REFUSAL_CODES else item
            for item in reply.findings
        ]
    reply.activity, reply.trace = Activity.of(reply.trace), shortened(reply.trace)


def _run(program: NativeProgram, arguments: list[str], files: StudentFiles) -> Finding | None:
    try:
        program.load()
        status = program.run_main(arguments)
    except Exit as end:
        return replace(end.finding, hint="") if end.status else None
    except (Refusal, Halt, Unsupported, MemoryError) as error:
        return explain(error, files)
    return Finding(code="exception", message=f"main returned {status}.") if status else None

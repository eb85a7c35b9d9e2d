"""Tries each part that grading needs, the way grading would."""

import contextlib
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from grader.checks.hardware import gpu_problem
from grader.model.errors import GraderFault
from grader.model.limits import Limits
from grader.model.messages import Call, DeviceKind, Load
from grader.sandbox.base import Sandbox, stage_worker
from grader.sandbox.choice import SANDBOXES
from grader.sandbox.connection import Connection

_PROBE = """
from numba import cuda

@cuda.jit
def kernel(cells):
    cells[cuda.threadIdx.x] *= 2

def double(cells):
    kernel[1, cells.size](cells)
    return cells
"""
_REMEDIES = {
    "virtual": "Install grade again in a new environment: it needs its own compiler versions.",
    "gpu": "Speed needs a CUDA 13 driver and the extra `cuda13`; in Docker, also NVIDIA's "
    "container toolkit. Until then its points stay unmeasured.",
}


class Diagnosis(NamedTuple):
    subject: str
    works: bool
    detail: str
    is_vital: bool = False


def examine(time_scale: float) -> Iterator[Diagnosis]:
    chosen = None
    for sandbox in SANDBOXES.values():
        problem = sandbox.problem()
        if sandbox.name == "none":
            if chosen is None:
                detail = problem or "code runs in a plain process; grade only your own"
                yield Diagnosis("no sandbox", False, detail, is_vital=bool(problem))
        else:
            detail = problem or ("works" if chosen else "works, and will be used")
            yield Diagnosis(f"sandbox {sandbox.name}", not problem, detail)
        chosen = chosen or (None if problem else sandbox)
    if chosen is None:
        return
    limits = Limits(seconds=Limits().seconds * time_scale)
    yield Diagnosis("virtual GPU", *_try_kernel(chosen, "virtual", limits), is_vital=True)
    if problem := gpu_problem():
        yield Diagnosis("real GPU", False, f"{problem}, so speed points stay unmeasured")
    else:
        yield Diagnosis("real GPU", *_try_kernel(chosen, "gpu", limits))


def _try_kernel(sandbox: Sandbox, device: DeviceKind, limits: Limits) -> tuple[bool, str]:
    with tempfile.TemporaryDirectory(prefix="grade-stage-") as name:
        stage = Path(name)
        (stage / "submission").mkdir()
        (stage / "submission" / "probe.py").write_text(_PROBE)
        stage_worker(stage)
        try:
            with contextlib.closing(Connection(sandbox, stage, device, limits)) as worker:
                answer = worker.ask(
                    Load(file="probe.py", function="double", seconds=limits.seconds)
                )
                if not answer.reply.error:
                    answer = worker.ask(Call(seconds=limits.seconds), (np.arange(4.0),))
                if np.array_equal(answer.value, 2 * np.arange(4.0)):
                    return True, f"compiled and ran a kernel on {worker.device_name()}"
                problem = answer.reply.error.message if answer.reply.error else "a wrong answer"
        except GraderFault as fault:
            problem = str(fault)
    return False, f"{problem}\n  {_REMEDIES[device]}"

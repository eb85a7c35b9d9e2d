"""A pytest plugin that runs numba-cuda's own tests as a worker runs a submission."""

import os
from pathlib import Path

import numba.cuda  # noqa: F401  (else pytest takes its folder for the package `cuda`)
import numba_cuda
import psutil
import pytest

from grader.model.messages import Reply
from grader.worker.devices.base import Device


def _virtual_device():
    from grader.vgpu.budget import Budget
    from grader.worker.clocks.deadline import Deadline
    from grader.worker.devices.virtual_gpu import VirtualDevice
    from grader.worker.lines.locator import StudentFiles

    tests = Path(numba_cuda.__file__).parent / "numba" / "cuda" / "tests"
    budget = Budget.for_script(psutil.virtual_memory().total)
    return VirtualDevice(StudentFiles(tests), Deadline(), budget=budget)


DEVICE = Device() if os.environ.get("NUMBA_SUITE_ON_HARDWARE") else _virtual_device()


@pytest.fixture(scope="class")
def initialize_from_pytest_config(request):
    """The tests ask for this, and the wheel leaves it out."""
    request.cls._dump_failed_filechecks = False


@pytest.fixture(autouse=True)
def watched(request):
    """Adds the findings of a test to its report."""
    reply = Reply()
    with DEVICE.running(reply):
        yield
    errors = [item for item in reply.findings if item.severity == "error"]
    found = [f"{item.code} {item.file}:{item.line} {item.message}" for item in errors]
    request.node.user_properties.append(("findings", "\n".join(found)))

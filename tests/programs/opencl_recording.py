"""The hardware's OpenCL recorder, over drivers that need no GPU. Run with no device."""

import importlib
from pathlib import Path

from grader.model.trace import Trace
from grader.vgpu.frontends.opencl import hooks
from grader.worker.devices.opencl import OpenclRecorder
from grader.worker.lines.locator import StudentFiles


def record(driver):
    recorder, trace = OpenclRecorder(StudentFiles(Path(__file__).parent), driver), Trace()
    recorder.install()
    hooks.import_pyopencl().create_some_context()
    program = importlib.import_module("opencl_sound")
    with recorder.recording(trace, with_lines=True):
        program.every_operation()
    return [type(op).__name__ for op in trace.operations], trace.launches[0].duration_ms


def over_oclgrind():
    return record(hooks.oclgrind_library())


def with_no_driver():
    return record("no-such-driver.so")

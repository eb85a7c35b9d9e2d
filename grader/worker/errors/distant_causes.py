"""Finds the submission's own doing behind what looks like a fault of the grader or the machine."""

import re
import sys
import traceback
from contextlib import suppress

from grader.model import wire
from grader.model.finding import Finding
from grader.model.messages import Execute, Reply, Request
from grader.worker.errors import host_leaks, replaced_names
from grader.worker.lines.locator import StudentFiles

_NO_MEMORY = re.compile(
    r"MemoryError|bad_alloc|no room for [\d,]+ bytes|Cannot allocate memory"
    r"|NV(VM|RTC)_ERROR_OUT_OF_MEMORY|start new thread"
)

replaced_names.protect(wire)  # so that the worker can always answer


def before(request: Request) -> None:
    host_leaks.hold_reserve()
    if isinstance(request, Execute):
        host_leaks.stop_before_the_machine_is_full()


def behind(error: BaseException, files: StudentFiles) -> Finding | None:
    host_leaks.use_reserve()
    with suppress(Exception):  # the program may have replaced what the search needs
        return _cause("".join(traceback.format_exception(error)), error, files)
    return None


def after(reply: Reply, files: StudentFiles) -> None:
    host_leaks.use_reserve()
    if device_leaks := sys.modules.get("grader.worker.devices.device_leaks"):
        device_leaks.end_if_filled(reply)
    with suppress(Exception):
        if reply.fault and (cause := _cause(reply.fault, None, files)):
            reply.fault, reply.error = None, cause


def _cause(told: str, error: BaseException | None, files: StudentFiles) -> Finding | None:
    if _NO_MEMORY.search(told):
        return host_leaks.holder(error, files)
    return None if files.native_here else replaced_names.cause_of(told, files)

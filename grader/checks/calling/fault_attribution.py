"""Whose fault it is when a worker answers with an error."""

import re
from collections.abc import Callable

import msgspec

from grader.checks.outcomes import Failure
from grader.model.errors import GraderFault
from grader.model.finding import SAFETY_CODES, Finding, failed_call
from grader.model.limits import Limits
from grader.model.text import plain
from grader.sandbox import host_limits, postmortem
from grader.sandbox.workspace import Plan

_CARD_FULL = re.compile(
    r"CUDA_ERROR_OUT_OF_MEMORY|OutOfMemoryError|cudaErrorMemoryAllocation|ALLOCATION_FAILURE"
)
_NO_ROOM = re.compile(r"start new thread|temporarily unavailable|bad_alloc|failed to map segment")


def require_fair_chance(error: Finding, plan: Plan) -> None:
    is_breakdown = error.code in ("crash", "out-of-memory") or _NO_ROOM.search(error.message)
    if (
        is_breakdown
        and plan.sandbox.inherits_limits
        and (cause := host_limits.low_limit(plan.limits))
    ):
        raise GraderFault(f"{cause} {plain(error.message, 300)}")


def is_card_full(error: Finding, plan: Plan) -> bool:
    return plan.device == "gpu" and bool(_CARD_FULL.search(error.message))


def students_failure(
    error: Finding, findings: list[Finding], limits: Limits, validated: Callable[[Finding], Finding]
) -> Failure:
    """With its cause, if that is among the call's findings."""
    if error.code == "out-of-memory" and "limit" not in error.message:
        named = postmortem.out_of_memory(limits, error.message)
        error = msgspec.structs.replace(error, message=named.message, hint=error.hint or named.hint)
    failure = Failure(validated(error))
    if error.message.startswith("AssertionError"):  # the student's own check saw it too
        unsafe = (item for item in findings if item.code in SAFETY_CODES)
        failure.cause = next(map(validated, unsafe), None)
    if error.code in ("exception", "crash"):  # perhaps in answer to a call that failed
        refused = failed_call(findings)
        failure.cause = validated(refused) if refused else failure.cause
    return failure

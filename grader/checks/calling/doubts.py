"""Failures that may be the fault of the CPU which stands in for another model's device."""

from grader.checks.outcomes import Failure, Unmeasured
from grader.model.finding import Finding
from grader.model.messages import Native


def excused(
    error: BaseException | None, native: Native | None, findings: list[Finding]
) -> BaseException | None:
    """How the case ends. `findings` are those of its calls."""
    if not (native and native.toolchain.is_opaque and isinstance(error, Failure)):
        return error
    if error.finding.code == "timeout" and native.toolchain.runtime == "oclgrind":
        message = "The call ran out of time, which need not be its fault: Oclgrind is slow."
        finding = Finding(code="unsupported", message=message, hint="Try a larger --time-scale.")
        return Unmeasured("unsupported", message, finding)
    doubt = next((finding for finding in findings if finding.code == "unsupported"), None)
    if doubt and error.finding.code != "no-gpu-work":
        return Unmeasured("unsupported", f"{error.finding.message} {doubt.message}")
    return error

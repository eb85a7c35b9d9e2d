"""The sentences that every report shares."""

import itertools
from collections.abc import Iterator

from grader.model.result import Check, Result

SYMBOLS = {"passed": "✓", "failed": "✗", "blocked": "⊘", "unmeasured": "?"}


def summary(result: Result) -> str:
    parts = [f"{result.lost:g} lost" if result.lost else "None lost"]
    if result.unmeasured:
        reasons = {check.reason for check in result.checks if check.reason}
        why = " (they need a GPU)" if reasons == {"hardware"} else ""
        parts.append(f"{result.unmeasured:g} not measured{why}")
    return ", ".join(parts) + "."


def points(check: Check) -> str:
    earned = "?" if check.unmeasured == check.possible else f"{check.score:g}"
    return f"{earned}/{check.possible:g}"


def groups(result: Result) -> Iterator[tuple[str, list[Check]]]:
    for group, checks in itertools.groupby(result.checks, lambda check: check.group):
        yield group.capitalize(), list(checks)


def speed(result: Result) -> str:
    if result.speed is None:
        return ""
    times = result.speed
    return (
        f"Yours takes {times.student_ms:,.4g} ms, the reference {times.reference_ms:,.4g} ms and "
        f"one CPU core {times.cpu_ms:,.4g} ms: "
        f"a speedup of {times.cpu_ms / times.student_ms:,.1f}×. "
        f"The minimum on this machine is {times.minimum_speedup:.3g}×."
    )


def setting(result: Result) -> str:
    device = "the virtual GPU"
    if result.device.kind == "gpu":
        device += f" and {result.device.name}"
    sandbox = "with no sandbox" if result.sandbox == "none" else f"in {result.sandbox}"
    return f"Ran on {device}, {sandbox}. Repeat with --seed {result.seed}."

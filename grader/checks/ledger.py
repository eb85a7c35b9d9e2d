"""Records how each case ended, and adds it all up to a Result."""

import traceback

import msgspec
import pytest

from grader.checks.bench import Bench
from grader.checks.comparison import Mismatch
from grader.checks.outcomes import Blocked, Failure, Unmeasured
from grader.checks.rubric import Case, Rubric
from grader.checks.run import Run, describe
from grader.model.errors import GraderFault, UsageError
from grader.model.finding import BOUNDS_CODES, SAFETY_CODES, UNSET_CODES, Finding
from grader.model.result import Result
from grader.model.text import plain

MAX_TIMEOUTS = 2
MAX_FINDINGS = 30


class Ledger:
    def __init__(self, bench: Bench, rubric: Rubric) -> None:
        self.rubric = rubric
        self._bench = bench
        self._findings: list[Finding] = []
        self._runs_before = 0

    def admit(self, case: Case) -> None:
        """Raises if the case is not to be run."""
        self._runs_before = len(self._bench.virtual.runs)
        self.rubric.require_prerequisites(case)
        timeouts = [other for other in self.rubric.cases.values() if other.timed_out]
        if case.is_replay or case.criterion.group == "speed":
            if timeouts:
                raise Blocked("Code that has timed out is not run on a real GPU.")
            self._bench.on_gpu()
        elif case.criterion.group != "safety" and (
            len(timeouts) >= MAX_TIMEOUTS or any(t.criterion is case.criterion for t in timeouts)
        ):
            raise Blocked("Not run, because earlier calls timed out.")

    def record(self, case: Case, error: BaseException | None) -> None:
        case.reason, case.share, case.message = None, 0, plain(str(error or ""))
        if error is None:
            case.status, case.share = "passed", 1
        elif isinstance(error, Blocked):
            case.status = "blocked"
        elif isinstance(error, AssertionError | pytest.fail.Exception):
            case.status = "failed"
            self._record_failure(case, error)
        elif isinstance(error, Unmeasured):
            case.status, case.reason = "unmeasured", error.reason
            self._findings += [error.finding] if error.finding else []
        elif isinstance(error, pytest.skip.Exception):
            case.status, case.reason = "unmeasured", "unsupported"
        else:
            case.status, case.reason = "unmeasured", "fault"
            if not isinstance(error, GraderFault | UsageError):
                frame = traceback.extract_tb(error.__traceback__)[-1]
                case.message = plain(
                    f"The check failed at {frame.filename}:{frame.lineno}: {error!r}"
                )
            case.message += "\nThis is a fault of the grader or the machine, not of the submission."

    def result(self) -> Result:
        bench, checks = self._bench, self.rubric.results()
        return Result(
            assignment=bench.assignment.name,
            title=bench.assignment.settings.title,
            score=round(sum(check.score for check in checks), 2),
            possible=round(sum(check.possible for check in checks), 2),
            unmeasured=round(sum(check.unmeasured for check in checks), 2),
            seed=bench.seed,
            device=bench.device,
            sandbox=bench.sandbox.name,
            checks=checks,
            findings=self._distinct_findings(),
            speed=bench.speed,
            output=bench.virtual.printed,
        )

    def _record_failure(self, case: Case, error: BaseException) -> None:
        if not isinstance(error, Failure):  # a plain `assert` in a check
            case.message = plain(str(error).partition("\n")[0], 300)
            return
        finding = error.finding
        runs = self._bench.virtual.runs[self._runs_before :]
        if runs and isinstance(error, Mismatch):
            finding = self._in_context(finding, runs[-1])
        if case.is_replay:
            finding = msgspec.structs.replace(
                finding, message=f"On the real GPU: {finding.message}"
            )
        finding = self._bench.virtual.vetted(finding)
        case.share, case.message = error.share, finding.message
        case.timed_out = finding.code == "timeout"
        if runs and isinstance(error, Mismatch) and (cause := _cause_of(error, runs[-1])):
            case.message += f" The likely cause is the {cause.code} finding."
        else:
            self._findings.append(finding)

    def _in_context(self, finding: Finding, run: Run) -> Finding:
        call = f"{self._bench.virtual.function}({', '.join(map(describe, run.arguments))})"
        finding = msgspec.structs.replace(finding, message=f"For {call}: {finding.message}")
        launches = run.trace.launches
        is_launch_to_blame = finding.code == "unwritten-output" and launches
        return finding.at(launches[-1].where) if is_launch_to_blame else finding

    def _distinct_findings(self) -> list[Finding]:
        """Each cause once: errors before advice, and what the device saw before its effects."""
        runner = self._bench.virtual
        found = runner.findings + self._findings
        limit_kb = self._bench.assignment.settings.limits.output_kb
        if runner.printed_bytes > limit_kb << 10:
            message = f"The submission printed more than {limit_kb} KB. The rest was dropped."
            hint = "A print in a kernel runs once for every thread."
            found.append(
                Finding(code="too-much-output", severity="advice", message=message, hint=hint)
            )
        if any(finding.code in UNSET_CODES for finding in found):  # the same cells, seen twice
            found = [finding for finding in found if finding.code != "unwritten-output"]
        distinct: dict[object, Finding] = {}
        blamed = {(f.file, f.line) for f in found if f.severity == "error" and f.line}
        for finding in sorted(found, key=lambda finding: finding.severity != "error"):
            if finding.severity == "error" or (finding.file, finding.line) not in blamed:
                distinct.setdefault((finding.code, finding.file, finding.line), finding)
        return list(distinct.values())[:MAX_FINDINGS]


def _cause_of(mismatch: Mismatch, run: Run) -> Finding | None:
    """An error that accounts for wrong numbers. A stray access leaves its mark on them."""
    causes = SAFETY_CODES if mismatch.has_poison else SAFETY_CODES - BOUNDS_CODES
    causes |= {"argument-mismatch"}
    return next((finding for finding in run.findings if finding.code in causes), None)

"""Assertions on what the virtual GPU saw in one run, or in all the calls so far."""

from msgspec.structs import replace

from grader.checks.calling.run import Run
from grader.checks.calling.submission_fixture import SubmissionFixture
from grader.checks.outcomes import Failure, Unmeasured
from grader.model.codes import Code, in_group


def assert_in_bounds(calls: SubmissionFixture | Run) -> None:
    """No access left its array."""
    _assert_none_of(calls, in_group("bounds"))


def assert_initialised(calls: SubmissionFixture | Run) -> None:
    """No answer, branch or address depended on memory that nothing had written."""
    _assert_none_of(calls, in_group("unset"))


def assert_all_written(run: Run) -> None:
    """No cell that reached the host was unset, or computed from one, even if it was never used."""
    for finding in run.findings:
        if finding.code in (Code.UNWRITTEN_OUTPUT, Code.UNINITIALISED_READ):
            hint = "Every cell that you copy back must be computed. Does the grid cover them all?"
            is_error = finding.severity == "error"
            raise Failure(finding if is_error else replace(finding, severity="error", hint=hint))


def assert_synchronised(calls: SubmissionFixture | Run) -> None:
    """There was no race, no divergent barrier and no missing wait."""
    _assert_none_of(calls, in_group("sync"))
    if not isinstance(calls, Run) and (reason := calls._runner.races_unwatched):
        raise Unmeasured("unsupported", f"Races between CPU threads were not watched: {reason}.")


def _assert_none_of(calls: SubmissionFixture | Run, codes: frozenset[str]) -> None:
    for finding in (calls if isinstance(calls, Run) else calls._runner).findings:
        if finding.code in codes and finding.severity == "error":
            raise Failure(finding)
    if not isinstance(calls, Run) and calls._runner.has_gaps:
        raise Unmeasured("unsupported", "Some calls could not be watched to their end.")

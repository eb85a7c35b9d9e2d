"""Assertions on what the virtual GPU saw in all the calls so far."""

from grader.checks.calling.submission_fixture import SubmissionFixture
from grader.checks.outcomes import Failure, Unmeasured
from grader.model.codes import in_group


def assert_in_bounds(submission: SubmissionFixture) -> None:
    """No access left its array."""
    _assert_none_of(submission, in_group("bounds"))


def assert_initialised(submission: SubmissionFixture) -> None:
    """No answer, branch or address depended on memory that nothing had written."""
    _assert_none_of(submission, in_group("unset"))


def assert_synchronised(submission: SubmissionFixture) -> None:
    """There was no race, no divergent barrier and no missing wait."""
    _assert_none_of(submission, in_group("sync"))
    if reason := submission._runner.races_unwatched:
        raise Unmeasured("unsupported", f"Races between CPU threads were not watched: {reason}.")


def _assert_none_of(submission: SubmissionFixture, codes: frozenset[str]) -> None:
    runner = submission._runner
    for finding in runner.findings:
        if finding.code in codes and finding.severity == "error":
            raise Failure(finding)
    if runner.has_gaps:
        raise Unmeasured("unsupported", "Some calls could not be watched to their end.")

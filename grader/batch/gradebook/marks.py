"""From a result and the policy to a final grade, or the reason why there is none."""

from dataclasses import dataclass
from itertools import groupby

from grader.batch.folder import ROUNDING, BatchFolder, Row, Status
from grader.batch.gradebook.lateness import Lateness, lateness_of
from grader.batch.gradebook.policy import Policy
from grader.batch.gradebook.recipients import Recipient
from grader.model.batch import Manifest
from grader.model.errors import UsageError
from grader.model.result import Result
from grader.model.text import count

_NEEDS_GPU = "Some points need a GPU."
_OTHER_WORK = "The policy accepts {} work than was graded. Run the batch with this --policy."
_UNDATED = Lateness(None, reason="A plain folder has no time, so --deadline does not apply to it.")


@dataclass(eq=False)
class Mark:
    recipient: Recipient
    status: Status
    is_late: bool | None
    measured: float | None = None  # the result's score
    unmeasured: float | None = None
    score: float | None = None
    reason: str = ""  # why there is no score, or how it came about
    is_left_out: bool = False  # should have a score, and has none
    is_override: bool = False

    @property
    def is_for_absence(self) -> bool:
        return self.status == "missing" and not self.is_override

    @property
    def comment(self) -> str:
        return " ".join(rules.comment for rules in self.recipient.rules if rules.comment)

    def withhold(self, reason: str) -> None:
        self.score, self.reason, self.is_left_out = None, reason, True


def mark_class(
    folder: BatchFolder,
    manifest: Manifest,
    recipients: list[Recipient],
    policy: Policy,
    unmeasured: str,
) -> list[Mark]:
    marks = []
    # Whoever collects folders decides what is on time. Only a policy can say otherwise.
    takes_undated = manifest.source in ("folders", "git") and not policy.late
    takes_undated &= manifest.deadline is not None and policy.deadline == manifest.deadline
    for _, group in groupby(recipients, key=lambda recipient: id(recipient.entry)):
        team = list(group)
        row = folder.row(manifest, team[0].entry)
        is_undated = takes_undated and not row.entry.submitted_at
        lateness = _UNDATED if is_undated else lateness_of(policy, team)
        own = [_mark(recipient, row, lateness, policy, unmeasured) for recipient in team]
        if other := _other_work(policy, team, lateness):
            for mark in (mark for mark in own if not mark.is_override):
                mark.withhold(_OTHER_WORK.format(other))
        marks += own
    _require_possible(marks, manifest.possible)
    open_ = [mark for mark in marks if mark.status == "unmeasured" and mark.reason == _NEEDS_GPU]
    if open_:
        raise UsageError(
            f"{count(len(open_), 'student has', 'students have')} points that need a GPU. Run the "
            "batch again on one, or give --unmeasured scale, zero or award."
        )
    return marks


def _other_work(policy: Policy, team: list[Recipient], lateness: Lateness) -> str:
    """Whether a batch with this policy would have taken a later or an earlier attempt."""
    entry, rules = team[0].entry, [each for recipient in team for each in recipient.rules]
    if policy.deadline and entry.passed_over_at and policy.accepts(entry.passed_over_at, rules):
        return "later"
    if not lateness.is_accepted and entry.earliest_at and policy.accepts(entry.earliest_at, rules):
        return "earlier"
    return ""


def _mark(
    recipient: Recipient, row: Row, lateness: Lateness, policy: Policy, unmeasured: str
) -> Mark:
    mark = Mark(recipient, row.status, lateness.is_late)
    if row.result:
        mark.measured, mark.unmeasured = row.result.score, row.result.unmeasured
    override = next((r for r in recipient.rules if r.leave_out or r.score is not None), None)
    for_nothing = 0 if policy.missing == "zero" else None
    if override:
        mark.score, mark.is_override = override.score, True
        mark.reason = "Left out by the policy." if override.leave_out else "Set by the policy."
    elif row.status == "missing":
        mark.score, mark.reason = for_nothing, row.reason
    elif row.result is None or row.status == "review":
        mark.withhold(f"{row.status}: {row.reason}")
    elif problem := _contradiction(row.result):
        mark.withhold(
            f"The stored score is {row.result.score:g}, but {problem}. "
            "To change a grade, give a score in the policy."
        )
    elif not lateness.is_known or (not lateness.is_accepted and for_nothing is None):
        mark.withhold(lateness.reason)
    elif not lateness.is_accepted:
        mark.score, mark.reason = 0, lateness.reason
    else:
        _apply_unmeasured_rule(mark, row.result, unmeasured)
        _penalise(mark, row.result, lateness, policy)
    return mark


def _require_possible(marks: list[Mark], possible: float) -> None:
    """The policy may give extra credit, but a score far above the maximum is a typo."""
    for mark in (mark for mark in marks if mark.score is not None):
        if possible <= 0:
            raise UsageError("The batch does not know its points yet. Run it to its end first.")
        if (mark.score or 0) > 2 * possible:
            raise UsageError(
                f"The policy gives {mark.recipient.label} {mark.score:g} of {possible:g} points. "
                "It can give at most twice the maximum."
            )


def _contradiction(result: Result) -> str:
    """What is inconsistent in a stored result, as when someone has edited its total."""
    if result.lost < -ROUNDING:
        return f"{result.unmeasured:g} of {result.possible:g} points are unmeasured"
    has_all = round(sum(check.possible for check in result.checks), 2) == result.possible
    earned = round(sum(check.score for check in result.checks), 2)
    return f"its checks add up to {earned:g}" if has_all and earned != result.score else ""


def _apply_unmeasured_rule(mark: Mark, result: Result, unmeasured: str) -> None:
    measurable = round(result.possible - result.unmeasured, 2)
    if not result.unmeasured or unmeasured == "zero":
        mark.score = result.score
    elif unmeasured == "award":
        mark.score = result.score + result.unmeasured
    elif unmeasured != "scale":
        mark.withhold(_NEEDS_GPU)
    elif measurable > 0:
        mark.score = result.score * result.possible / measurable
    else:
        mark.withhold("No points were measured, so there is nothing to scale.")


def _penalise(mark: Mark, result: Result, lateness: Lateness, policy: Policy) -> None:
    if mark.score is not None:
        is_of_score = policy.late is not None and policy.late.percent_of == "score"
        base = mark.score if is_of_score else result.possible
        mark.score = max(0, mark.score - base * lateness.percent / 100)
        mark.reason = lateness.reason

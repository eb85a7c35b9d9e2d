"""From a result, staff's points and the policy to a final grade, or the reason for having none."""

from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import groupby

from grader.batch.folder import BatchFolder, Row, Status
from grader.batch.gradebook import scores
from grader.batch.gradebook.attempt_choice import Attempts, Choice, Days
from grader.batch.gradebook.lateness import Lateness, Terms
from grader.batch.gradebook.points_sheet import Marking, PointsSheet, with_points
from grader.batch.gradebook.policy import MAX_SLIP_DAYS, Policy
from grader.batch.gradebook.recipients import Recipient
from grader.model.batch import Entry, Manifest
from grader.model.errors import UsageError
from grader.model.text import count
from grader.report.final_score import RULES

_NEEDS_GPU = "Some points need a GPU."
_NO_CODE = "No code was handed in, so only the staff's points count."
_BY_HAND = "The staff set this grade by hand."


@dataclass(frozen=True, kw_only=True)
class Options:
    """What a gradebook must know besides the policy."""

    unmeasured: str = ""
    is_missing_zero: bool = False  # whatever the policy says
    days_left: Callable[[list[Recipient]], Days] = lambda team: Days(0, MAX_SLIP_DAYS)
    days_in_doubt: str = "Slip days decide this grade. Give --term with the term's file."


@dataclass(eq=False)
class Mark:
    recipient: Recipient
    status: Status
    is_late: bool | None
    measured: float | None = None  # the result's score, with the points that staff entered
    unmeasured: float | None = None
    score: float | None = None
    reason: str = ""  # why there is no score, or how it came about
    is_left_out: bool = False  # should have a score, and has none
    is_override: bool = False
    attempt: Entry | None = None  # that counts
    markings: list[Marking] = field(default_factory=list)
    slip_days: Days = field(default_factory=Days)  # spent
    remarks: list[str] = field(default_factory=list)  # for the student, on how it came about

    @property
    def is_for_absence(self) -> bool:
        return self.status == "missing" and not self.is_override

    @property
    def comment(self) -> str:
        return " ".join(rules.comment for rules in self.recipient.rules if rules.comment)

    def withhold(self, reason: str) -> None:
        self.score, self.reason, self.is_left_out = None, reason, True

    def explain(self, remark: str) -> None:
        self.reason = f"{self.reason} {remark}".strip()
        self.remarks.append(remark)


def mark_class(
    folder: BatchFolder,
    manifest: Manifest,
    recipients: list[Recipient],
    policy: Policy,
    options: Options,
) -> list[Mark]:
    marks, sheet = list[Mark](), PointsSheet(folder, manifest)
    sheet.require_valid()
    for _, group in groupby(recipients, key=lambda recipient: id(recipient.entry)):
        team = list(group)
        rules = [each for recipient in team for each in recipient.rules]
        is_granted = any(r.match.student and r.match.student.has_extension for r in team)
        terms = Terms.of(manifest, policy, rules, is_granted)
        attempts = Attempts(folder, manifest, team[0].entry, terms)
        choice = attempts.choose(options.days_left(team), options.unmeasured, options.days_in_doubt)
        work = _Work(choice, sheet.markings(choice.row.entry), terms, manifest.possible, options)
        marks += map(work.mark, team)
    _require_possible(marks, manifest.possible)
    return marks


def require_settled(marks: list[Mark], how: str) -> None:
    """`how` says where the rule for points that need a GPU is given."""
    if open_ := sum(mark.reason == _NEEDS_GPU for mark in marks):
        raise UsageError(
            f"{count(open_, 'student has', 'students have')} points that need a GPU. Run the "
            f"batch again on one, or {how}."
        )


def withhold_uncertain_zeros(marks: list[Mark], has_list: bool) -> None:
    """Work that belongs to nobody on the list may be that of someone who seems to be missing."""
    strays = [
        mark.recipient.label
        for mark in marks
        if mark.recipient.has_handed_in
        and not (mark.is_override and mark.score is None)
        and (not mark.recipient.match.student if has_list else mark.recipient.is_off_roster)
    ]
    for mark in marks:
        if strays and mark.is_for_absence and mark.score is not None:
            mark.withhold(
                f"No zero yet, since the work of {strays[0]} may be theirs. "
                "Settle it with the policy's same_as or leave_out."
            )


@dataclass(frozen=True)
class _Work:
    """The attempt that counts, of one student or team."""

    choice: Choice
    markings: list[Marking]
    terms: Terms
    possible: float
    options: Options

    def mark(self, recipient: Recipient) -> Mark:
        row, lateness, spent, problem = self.choice
        mark = Mark(recipient, row.status, lateness.is_late, attempt=row.entry)
        mark.markings = self.markings
        if row.result:
            marked = Row.of(row.entry, with_points(row.result, self.markings))
            assert marked.result
            mark.status = marked.status
            mark.measured, mark.unmeasured = marked.result.score, marked.result.unmeasured
        override = next((rules for rules in recipient.rules if rules.is_override), None)
        if override and override.score_before_penalty is None:
            mark.score, mark.is_override = override.score, True
            mark.reason = "Left out by the policy." if override.leave_out else self._final(lateness)
            mark.remarks = [_BY_HAND]
            return mark
        mark.slip_days = spent if row.entry.has_work else Days()
        if problem:
            mark.withhold(problem)
        elif override and override.score_before_penalty is not None:
            mark.reason = f"Set to {override.score_before_penalty:g} by the policy."
            mark.remarks = [f"The staff set the points to {override.score_before_penalty:g}."]
            self._finish(mark, override.score_before_penalty)
            mark.is_override = mark.score is not None
        elif row.status == "missing" and not self._entered:
            mark.score, mark.reason = self._for_nothing, row.reason
        elif row.status == "missing" or self._has_only_documents(recipient.entry):
            mark.explain(_NO_CODE)
            self._add_entered(mark, 0)
        else:
            self._from_result(mark, row, recipient.entry)
        return mark

    @property
    def _for_nothing(self) -> float | None:
        return 0 if self.options.is_missing_zero or self.terms.policy.missing == "zero" else None

    @property
    def _entered(self) -> list[float]:
        return [each.points for each in self.markings if each.points is not None]

    def _has_only_documents(self, entry: Entry) -> bool:
        """If there was code in another download, staff must decide."""
        has_code = any(attempt.submission for attempt in (entry, *entry.others))
        return self.choice.row.entry.has_only_documents and not has_code

    @staticmethod
    def _final(lateness: Lateness) -> str:
        if not (lateness.is_late and lateness.percent):
            return "Set by the policy."
        return (
            f"Set by the policy, as a final grade. To take off the {lateness.percent:g}% for late "
            "work, give score_before_penalty in place of score."
        )

    def _from_result(self, mark: Mark, row: Row, entry: Entry) -> None:
        rule = self.options.unmeasured
        if row.result is None or row.status == "review":
            given = f" Staff's points ({sum(self._entered):g}) wait for it." * bool(self._entered)
            mark.withhold(f"{row.status}: {row.reason}{given}")
        elif problem := scores.contradiction(row.result):
            mark.withhold(
                f"The stored score is {row.result.score:g}, but {problem}. "
                "To change a grade, give a score in the policy."
            )
        elif not self._is_accepted(mark):
            return
        elif (score := scores.of_checks(row.result, rule)) is None:
            nothing = "No points were measured, so there is nothing to scale."
            mark.withhold(nothing if rule == "scale" else _NEEDS_GPU)
        else:
            if row.entry is not entry:
                which = self.terms.policy.attempt.replace("last on", "last that was on")
                which += " that is accepted" * (which == "last")
                mark.explain(f"This is for {row.entry.description}: the {which}.")
            if open_ := scores.needs_gpu(row.result):
                mark.remarks.append(f"Points that need a GPU ({open_:g}) are {RULES[rule]}.")
            self._add_entered(mark, score)

    def _add_entered(self, mark: Mark, score: float) -> None:
        if len(self._entered) == len(self.markings):
            self._finish(mark, score + sum(self._entered))
        elif self._is_accepted(mark):
            mark.withhold(" ".join(m.why_open for m in self.markings if m.points is None))
        if mark.status == "missing":  # it is no longer a zero for absence
            mark.status = "graded" if mark.score is not None else "unmarked"

    def _is_accepted(self, mark: Mark) -> bool:
        """If it is not, the mark is settled."""
        lateness = self.choice.lateness
        if not self.choice.row.entry.has_work or (lateness.is_known and lateness.is_accepted):
            return True
        if lateness.is_known and self._for_nothing is not None:
            mark.score = 0
            mark.explain(lateness.reason)
        else:
            mark.withhold(lateness.reason)
        return False

    def _finish(self, mark: Mark, score: float) -> None:
        lateness = self.choice.lateness
        if not self.choice.row.entry.has_work:
            mark.score = score
        elif self._is_accepted(mark):
            mark.score = self.terms.penalised(score, self.possible, lateness)
            mark.reason = f"{mark.reason} {lateness.reason}".strip()
            if lateness.percent:
                change = f"That takes {round(score, 2):g} points to {round(mark.score, 2):g}."
                mark.remarks.append(f"{lateness.reason} {change}")
            elif lateness.slip_days:
                mark.remarks.append(lateness.reason)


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

"""What the policy makes of the time at which something was handed in."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import datetime, timedelta

from grader.batch.gradebook.policy import NONE, Policy, StudentRules
from grader.model.batch import Entry, Manifest
from grader.model.text import count


@dataclass(frozen=True)
class Lateness:
    is_late: bool | None
    percent: float = 0
    reason: str = ""
    is_known: bool = True
    is_accepted: bool = True
    slip_days: int = 0  # that were spent on it

    @property
    def is_costly(self) -> bool:
        return bool(self.percent) or not self.is_accepted


NOT_ACCEPTED = "which is not accepted."
_UNDATED = Lateness(None, reason="A plain folder has no time, so --deadline does not apply to it.")
_GIVE_DAYS = "the LMS says only LATE. Give their days_late in the policy, for slip days to count."


@dataclass(frozen=True)
class Terms:
    """The policy as it holds for one student or team. One member's extension is the team's."""

    policy: Policy
    rules: list[StudentRules]
    is_granted: bool = False  # the LMS's sheet shows an extension
    takes_undated: bool = False

    @classmethod
    def of(
        cls, manifest: Manifest, policy: Policy, rules: list[StudentRules], is_granted: bool = False
    ) -> "Terms":
        # Whoever collects folders decides what is on time. Only a policy can say otherwise.
        takes_undated = manifest.source in ("folders", "git") and not policy.late
        takes_undated &= manifest.deadline is not None and policy.deadline == manifest.deadline
        return cls(policy, rules, is_granted, takes_undated)

    def lateness(self, attempt: Entry, slip_days: int = 0) -> Lateness:
        """It spends the fewest of these slip days that make the penalty smallest."""
        if self.takes_undated and not attempt.submitted_at and self._days_late is None:
            return _UNDATED
        found = [self._with(attempt, 0)]
        if found[0].is_costly or not found[0].is_known:
            found += [self._with(attempt, days) for days in range(1, slip_days + 1)]
        if unknown := [lateness for lateness in found if not lateness.is_known]:
            return unknown[-1]
        is_copied = any(each.is_extension for each in self.rules)
        if found[0].is_costly and self.is_granted and not is_copied:
            return _unknown(attempt, "the sheet shows an extension. Put it in the policy too.")
        return min(found, key=lambda lateness: (not lateness.is_accepted, lateness.percent))

    def penalised(self, score: float, possible: float, lateness: Lateness) -> float:
        is_of_score = self.policy.late is not None and self.policy.late.percent_of == "score"
        return max(0, score - (score if is_of_score else possible) * lateness.percent / 100)

    @property
    def _days_late(self) -> int | None:
        return min((r.days_late for r in self.rules if r.days_late is not None), default=None)

    def _with(self, attempt: Entry, slip_days: int) -> Lateness:
        policy, stated = self.policy, self._days_late
        if stated is not None and attempt.submitted_at:
            return _unknown(attempt, "there is a time, so give extra_days in place of days_late.")
        if stated is not None and attempt.late is not False:
            return self._by_days(stated, lambda days: stated <= days, slip_days)
        if policy is NONE or not (policy.deadline or policy.late or attempt.late):
            return Lateness(attempt.late)
        if policy.deadline is None or attempt.submitted_at is None:
            return self._by_flag(attempt, slip_days)
        if policy.deadline.tzinfo and not attempt.submitted_at.tzinfo and not policy.time_zone:
            return _unknown(attempt, "the LMS gives the time with no zone. Set time_zone.")
        return self._by_time(policy.aware(attempt.submitted_at), slip_days)

    def _by_flag(self, attempt: Entry, slip_days: int) -> Lateness:
        policy = self.policy
        if attempt.late is False:
            return Lateness(False)
        if attempt.late is None:
            if attempt.submitted_at:
                return _unknown(attempt, "the policy has no deadline.")
            return _unknown(
                attempt, "there is no time of submission. Moodle's is in its worksheet."
            )
        if any(each.is_extension for each in self.rules):
            reason = "No penalty: has an extension, and the LMS says only LATE."
            return Lateness(False, reason=reason)
        if slip_days:
            return _unknown(attempt, _GIVE_DAYS)
        if policy.late is None and not policy.grace_minutes:
            return Lateness(True, reason=f"Late, {NOT_ACCEPTED}", is_accepted=False)
        if policy.late is None or policy.late.flat_percent is None:
            return _unknown(attempt, "the LMS says only LATE. Set flat_percent under [late].")
        return _penalty(policy.late.flat_percent, "Late")

    def _by_time(self, moment: datetime, slip_days: int) -> Lateness:
        def is_within(days: float) -> bool:
            due = self.policy.due(self.rules, days)
            return due is None or moment.timestamp() <= due.timestamp()

        days = max(0, (moment - (self.policy.due(self.rules) or moment)) // timedelta(days=1))
        while not is_within(days):
            days += 1
        return self._by_days(days, is_within, slip_days)

    def _by_days(self, days: int, is_within: Callable[[float], bool], slip_days: int) -> Lateness:
        if not days:
            return Lateness(False)
        late, delay, spent = self.policy.late, f"{count(days, 'day')} late", min(days, slip_days)
        delay += f", with {count(spent, 'slip day')}" if spent else ""
        if spent == days:
            return Lateness(True, reason=f"{delay}: no penalty.", slip_days=spent)
        if late is None or (late.max_days is not None and not is_within(spent + late.max_days)):
            return Lateness(True, reason=f"{delay}, {NOT_ACCEPTED}", is_accepted=False)
        if late.percent_per_day is None:
            percent = late.flat_percent or 0
        else:
            percent = min((days - spent) * late.percent_per_day, late.max_percent)
        return replace(_penalty(percent, delay), slip_days=spent)


def _penalty(percent: float, delay: str) -> Lateness:
    return Lateness(True, percent, f"{delay}: {percent:g}% off.")


def _unknown(entry: Entry, cause: str) -> Lateness:
    return Lateness(entry.late, reason=f"The penalty cannot be computed: {cause}", is_known=False)

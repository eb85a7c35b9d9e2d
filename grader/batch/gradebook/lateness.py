"""What the policy makes of the time at which something was handed in."""

from dataclasses import dataclass
from datetime import datetime, timedelta

from grader.batch.gradebook.policy import NONE, Policy, StudentRules
from grader.batch.gradebook.recipients import Recipient
from grader.model.batch import Entry
from grader.model.text import count


@dataclass(frozen=True)
class Lateness:
    is_late: bool | None
    percent: float = 0
    reason: str = ""
    is_known: bool = True
    is_accepted: bool = True


def lateness_of(policy: Policy, team: list[Recipient]) -> Lateness:
    """One member's extension is the whole team's."""
    entry, rules = team[0].entry, [rules for recipient in team for rules in recipient.rules]
    lateness = _lateness(policy, entry, rules)
    is_granted = any(each.match.student and each.match.student.has_extension for each in team)
    is_penalised = lateness.percent or not lateness.is_accepted
    if is_penalised and is_granted and not any(each.is_extension for each in rules):
        return _unknown(entry, "the sheet shows an extension. Put it in the policy too.")
    return lateness


def _lateness(policy: Policy, entry: Entry, rules: list[StudentRules]) -> Lateness:
    if policy is NONE or not (policy.deadline or policy.late or entry.late):
        return Lateness(entry.late)
    if policy.deadline is None or entry.submitted_at is None:
        return _by_flag(policy, entry, rules)
    if policy.deadline.tzinfo and not entry.submitted_at.tzinfo and not policy.time_zone:
        return _unknown(entry, "the LMS gives the time with no zone. Set time_zone.")
    return _by_time(policy, policy.aware(entry.submitted_at), rules)


def _by_flag(policy: Policy, entry: Entry, rules: list[StudentRules]) -> Lateness:
    if entry.late is False:
        return Lateness(False)
    if entry.late is None:
        if entry.submitted_at:
            return _unknown(entry, "the policy has no deadline.")
        return _unknown(entry, "there is no time of submission. Moodle's is in its worksheet.")
    if any(each.is_extension for each in rules):
        return Lateness(False, reason="No penalty: has an extension, and the LMS says only LATE.")
    if policy.late is None and not policy.grace_minutes:
        return Lateness(True, reason="Late, which is not accepted.", is_accepted=False)
    if policy.late is None or policy.late.flat_percent is None:
        return _unknown(entry, "the LMS says only LATE. Set flat_percent under [late].")
    return _penalty(policy.late.flat_percent, "Late")


def _by_time(policy: Policy, moment: datetime, rules: list[StudentRules]) -> Lateness:
    def is_within(days: float) -> bool:
        due = policy.due(rules, days)
        return due is None or moment.timestamp() <= due.timestamp()

    if is_within(0):
        return Lateness(False)
    days = max(1, (moment - (policy.due(rules) or moment)) // timedelta(days=1))
    while not is_within(days):
        days += 1
    late, delay = policy.late, f"{count(days, 'day')} late"
    if late is None or (late.max_days is not None and not is_within(late.max_days)):
        return Lateness(True, reason=f"{delay}, which is not accepted.", is_accepted=False)
    if late.percent_per_day is None:
        return _penalty(late.flat_percent or 0, delay)
    return _penalty(min(days * late.percent_per_day, late.max_percent), delay)


def _penalty(percent: float, delay: str) -> Lateness:
    return Lateness(True, percent, f"{delay}: {percent:g}% off.")


def _unknown(entry: Entry, cause: str) -> Lateness:
    return Lateness(entry.late, reason=f"The penalty cannot be computed: {cause}", is_known=False)

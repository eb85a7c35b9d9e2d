"""Keeps those attempts of a student, besides the latest, that a policy may count.

Some exports list every attempt. Others hold only the latest, so a batch also remembers those of
the downloads that it was given before. Their files are in replaced/.
"""

from collections.abc import Iterator
from itertools import islice

from msgspec.structs import replace

from grader.batch import file_bundle
from grader.batch.folder import BatchFolder
from grader.batch.gradebook.policy import Policy, StudentRules
from grader.intake.exports.chosen_attempt import ChosenAttempt
from grader.model.batch import Entry

MAX_COMMITS = 20  # that changed the work, of which the best is taken


def in_export(
    latest: ChosenAttempt, policy: Policy, rules: list[StudentRules], source: str
) -> list[ChosenAttempt]:
    """The oldest first."""
    found = list(_at_each_limit(latest, policy, rules))
    if policy.attempt == "best":
        found += islice(latest.earlier(), MAX_COMMITS - 1 if source == "git" else None)
    distinct = {each.entry.submitted_at: each for each in found}
    return [distinct[time] for time in sorted(filter(None, distinct))]


def _at_each_limit(
    latest: ChosenAttempt, policy: Policy, rules: list[StudentRules]
) -> Iterator[ChosenAttempt]:
    """The last that is accepted with each number of slip days, and the last that is on time."""
    limits = [policy.cutoff_for(rules, days) for days in range(policy.max_slip_days)]
    limits += [policy.due(rules)] if policy.attempt != "last" else []
    return filter(None, (latest.as_of(limit) for limit in limits if limit))


def is_same(one: Entry, other: Entry, source: str) -> bool:
    return _identity(one, source) == _identity(other, source)


def remember(folder: BatchFolder, chosen: ChosenAttempt, old: Entry, source: str) -> None:
    """Adds what earlier runs had and this export lacks. A clone has its whole history itself."""

    def is_stored(attempt: Entry) -> bool:
        path = folder.submission_file(attempt)
        return path.exists() and file_bundle.sha256(path.read_bytes()) == attempt.submission

    if source != "git":
        latest = replace(old, name="", people=[], notes=[], others=[], is_other=True)
        earlier = {_identity(each, source): each for each in [*old.others, latest]}
        earlier.pop(_identity(chosen.entry, source), None)
        lacking = [each for each in earlier.values() if each.submitted_at not in chosen.times]
        chosen.entry.others[:0] = filter(is_stored, lacking)


def _identity(attempt: Entry, source: str) -> object:
    """Moodle's time is from the worksheet, which may be older or newer than the files."""
    time = None if source == "moodle" else attempt.submitted_at
    return attempt.submission, tuple(attempt.documents), attempt.feedback_prefix, time

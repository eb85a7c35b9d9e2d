"""Which of a student's attempts counts, and how many slip days it takes.

Nothing of the choice is stored. It follows from the attempts, their results and the policy.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, cached_property
from typing import NamedTuple

from grader.batch.folder import BatchFolder, Row
from grader.batch.gradebook import scores
from grader.batch.gradebook.lateness import Lateness, Terms
from grader.model.batch import Entry, Manifest

_OTHER_WORK = "The policy accepts {} work than was graded. Run the batch with this --policy."


class Days(NamedTuple):
    """A number of slip days, as far as it is known."""

    least: int = 0
    most: int = 0


class Choice(NamedTuple):
    row: Row  # of the attempt
    lateness: Lateness
    spent: Days
    problem: str = ""  # why it may not be the one that counts


@dataclass(frozen=True)
class Attempts:
    folder: BatchFolder
    manifest: Manifest
    entry: Entry
    terms: Terms

    def choose(self, left: Days, unmeasured: str, in_doubt: str = "") -> Choice:
        """`in_doubt` is the problem if the outcome depends on how many days are left."""
        most = self.terms.policy.max_slip_days
        amounts = range(min(left.most, most), min(left.least, most) - 1, -1)
        found = [self._best(days, unmeasured) for days in amounts]
        row, lateness = found[0]
        problem = self._other_work(row.entry, lateness, amounts[0])
        if lateness.is_known and any(a.entry is not row.entry or b != lateness for a, b in found):
            problem = problem or in_doubt
        is_open = len(self.contenders(amounts[0])) > 1 and not _is_settled(row, unmeasured)
        if problem or is_open or not lateness.is_known:
            return Choice(row, lateness, Days(0, amounts[0]), problem)
        return Choice(row, lateness, Days(lateness.slip_days, lateness.slip_days))

    def contenders(self, slip_days: int) -> list[tuple[Entry, Lateness]]:
        """Those that can count, before their results are known. The latest is last."""
        rule, attempts = self.terms.policy.attempt, [*self.entry.others, self.entry]
        if rule == "last":  # the latest download may be the correction of a wrong one
            attempts = [*sorted(self.entry.others, key=self._order), self.entry]
        else:
            attempts.sort(key=self._order)
        judged = [(attempt, self.terms.lateness(attempt, slip_days)) for attempt in attempts]
        accepted = [pair for pair in judged if pair[1].is_accepted]
        if not accepted:
            return [pair for pair in judged if pair[0] is self.entry]
        if rule == "last on time":
            accepted = [pair for pair in accepted if pair[1].is_late is False] or accepted
        return accepted if rule == "best" else accepted[-1:]

    def to_grade(self) -> list[Entry]:
        """The latest, and each other that counts with some number of slip days."""
        amounts = range(self.terms.policy.max_slip_days + 1) if self.entry.others else ()
        possible = {id(attempt) for days in amounts for attempt, _ in self.contenders(days)}
        return [self.entry, *(other for other in self.entry.others if id(other) in possible)]

    def to_mark(self) -> list[Entry]:
        """Each that counts under some term's rules. The likeliest is first."""
        if not self.entry.others:
            return [self.entry]
        amounts = range(self.terms.policy.max_slip_days, -1, -1)
        rules = ("", "scale", "zero")
        return [self._best(days, rule)[0].entry for days in amounts for rule in rules]

    @cached_property
    def _row(self) -> Callable[[int], Row]:
        attempts = {id(each): each for each in (self.entry, *self.entry.others)}
        return cache(lambda key: self.folder.row(self.manifest, attempts[key]))

    def _best(self, slip_days: int, unmeasured: str) -> tuple[Row, Lateness]:
        """Of equals, one that is settled, then one with fewer slip days, then the latest."""

        def rank(pair: tuple[Row, Lateness]) -> tuple[float, bool, int]:
            row, lateness = pair
            earned = self._at_most(row, unmeasured)
            points = self.terms.penalised(earned, self.manifest.possible, lateness)
            is_settled = lateness.is_known and _is_settled(row, unmeasured)
            return (
                -1 if row.status == "refused" else round(points, 2),
                is_settled,
                -lateness.slip_days,
            )

        found = [(self._row(id(attempt)), late) for attempt, late in self.contenders(slip_days)]
        return max(reversed(found), key=rank)

    def _at_most(self, row: Row, unmeasured: str) -> float:
        """What is open counts in full, so that it holds up the grade if it could be the best.

        So does each part that staff mark, if its files are there: they mark only one attempt.
        """
        if row.result is None:
            return self.manifest.possible
        score = scores.of_checks(row.result, unmeasured if row.status != "review" else "award")
        if score is None:
            score = scores.of_checks(row.result, "award") or 0
        kept = {document.wanted for document in row.entry.documents}
        return score + sum(p.points for p in self.manifest.parts.values() if kept >= set(p.files))

    def _order(self, attempt: Entry) -> tuple[float, bool, int]:
        """Canvas gives no time, but it numbers its uploads."""
        time = attempt.submitted_at
        upload = re.search(r"(\d+)_$", attempt.feedback_prefix)
        number = int(upload[1]) if upload and self.manifest.source == "canvas" else 0
        return self.terms.policy.aware(time).timestamp() if time else 0, bool(attempt.late), number

    def _other_work(self, attempt: Entry, lateness: Lateness, slip_days: int) -> str:
        """Whether a batch with this policy would have kept a later or an earlier attempt."""
        policy, rules = self.terms.policy, self.terms.rules
        if policy.attempt == "best" and self.entry.earliest_at and not self.entry.lists_all:
            return _OTHER_WORK.format("earlier")
        wants_on_time = policy.attempt == "last on time"
        later = (self.entry if policy.attempt == "best" else attempt).passed_over_at
        if policy.deadline and later:
            if wants_on_time and lateness.is_late is False:
                if policy.is_on_time(later, rules):
                    return _OTHER_WORK.format("later")
            elif policy.accepts(later, rules, slip_days):
                return _OTHER_WORK.format("later")
        if first := attempt.earliest_at:
            if not lateness.is_accepted and policy.accepts(first, rules, slip_days):
                return _OTHER_WORK.format("earlier")
            if wants_on_time and lateness.is_late and policy.is_on_time(first, rules):
                return _OTHER_WORK.format("earlier")
        return ""


def _is_settled(row: Row, unmeasured: str) -> bool:
    if row.result is None or row.status == "review":
        return False
    return scores.of_checks(row.result, unmeasured) is not None

"""How each entry stands in a batch: the attempt that counts, with the points that staff entered.

This is before penalties, and as if everybody had all the slip days that the policy allows.
"""

from collections.abc import Iterator
from typing import NamedTuple

from msgspec.structs import replace

from grader.batch.folder import POLICY, BatchFolder, Row
from grader.batch.gradebook import policy as policies
from grader.batch.gradebook.attempt_choice import Attempts, Days
from grader.batch.gradebook.lateness import Terms
from grader.batch.gradebook.points_sheet import Marking, PointsSheet, with_points
from grader.intake.exports.chosen_attempt import ROUTINE
from grader.model.batch import Entry, Manifest


class Standing(NamedTuple):
    row: Row  # with staff's points
    checked: Row  # without them
    markings: list[Marking]


def attempts(folder: BatchFolder, manifest: Manifest) -> Iterator[Attempts]:
    """Each entry's, under the policy that the batch was given."""
    policy = policies.of_batch(folder.remembered(POLICY), manifest.deadline)
    for entry in manifest.entries:
        terms = Terms.of(manifest, policy, policy.rules_of(entry))
        yield Attempts(folder, manifest, entry, terms)


def standings(folder: BatchFolder, manifest: Manifest) -> Iterator[Standing]:
    """One at a time, since a result with its pictures is large."""
    sheet = PointsSheet(folder, manifest)
    for each in attempts(folder, manifest):
        if each.entry.others:
            days = each.terms.policy.max_slip_days
            row = each.choose(Days(days, days), "").row
            row = row._replace(entry=_named(row.entry, each.entry))
        else:
            row = folder.row(manifest, each.entry)
        markings = sheet.markings(row.entry)
        marked = Row.of(row.entry, with_points(row.result, markings)) if row.result else row
        yield Standing(marked, row, markings)


def update_sheet(folder: BatchFolder, manifest: Manifest) -> None:
    if manifest.parts:
        found = ((each.entry, each.to_mark()) for each in attempts(folder, manifest))
        PointsSheet(folder, manifest).update(found)


def _named(attempt: Entry, entry: Entry) -> Entry:
    if attempt is entry:
        return entry
    notes = [note for note in entry.notes if not note.startswith(ROUTINE)] + attempt.notes
    notes.append(f"{ROUTINE}{attempt.description}, by the policy.")
    return replace(attempt, name=entry.name, people=entry.people, notes=notes, others=entry.others)

"""Finds the submissions that are much like another, or like a reference."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from grader.batch import fingerprint
from grader.batch.file_bundle import folders_in
from grader.batch.fingerprint import Hashes
from grader.batch.folder import BatchFolder
from grader.course.assignment import Assignment
from grader.intake.submission import Submission
from grader.model.batch import Entry
from grader.model.errors import UsageError
from grader.model.finding import Location

THRESHOLD = 0.6  # of the shorter one's fingerprints
MIN_SHARED = 60  # fingerprints; about five lines, and fewer prove nothing
MAX_QUOTED_PAIRS = 30
MAX_QUOTED_LINES = 60


class Work(NamedTuple):
    path: Path
    entry: Entry | None = None  # none for a reference


class Quote(NamedTuple):
    lines: list[tuple[Location, str]]
    more: int  # matching lines that are left out


class Pair(NamedTuple):
    works: tuple[Work, Work]
    share: float
    quotes: tuple[Quote, ...] = ()  # one for each work, or none


class Similarity(NamedTuple):
    compared: int  # submissions
    pairs: list[Pair]  # the most alike first


def compare(folder: BatchFolder, entries: list[Entry], assignment: Assignment) -> Similarity:
    """Pairs each submission with the nearest other and the nearest reference."""
    given = np.empty(0, np.int64)
    for path in folders_in(assignment.templates):
        given = np.union1d(given, fingerprint.of(_read(path, assignment)).hashes)
    works = [Work(path) for path in folders_in(assignment.references)]
    references = len(works)
    works += [Work(folder.submission_file(entry), entry) for entry in entries if entry.submission]
    own = [np.setdiff1d(fingerprint.of(_read(w.path, assignment)).hashes, given) for w in works]
    shares = dict(_nearest(own, references))
    pairs: list[Pair] = []
    for one, other in sorted(shares, key=lambda pair: -shares[pair]):
        pair = Pair((works[one], works[other]), shares[one, other])
        if len(pairs) < MAX_QUOTED_PAIRS:
            matched = np.intersect1d(own[one], own[other])
            quotes = (_quote(_read(work.path, assignment), matched) for work in pair.works)
            pair = pair._replace(quotes=tuple(quotes))
        pairs.append(pair)
    return Similarity(sum(len(hashes) > 0 for hashes in own[references:]), pairs)


def _nearest(own: list[Hashes], references: int) -> Iterator[tuple[tuple[int, int], float]]:
    """Through an index from each fingerprint to its holders. The references come first."""
    if len(own) == references:
        return
    sizes = np.array([len(hashes) for hashes in own])
    index = np.concatenate(own)
    order = np.argsort(index)
    index, holders = index[order], np.repeat(np.arange(len(own), dtype=np.int32), sizes)[order]
    for one in range(references, len(own)):
        starts = np.searchsorted(index, own[one])
        counts = np.searchsorted(index, own[one], "right") - starts
        found = np.repeat(starts - (np.cumsum(counts) - counts), counts) + np.arange(counts.sum())
        shared = np.bincount(holders[found], minlength=len(own))
        shared[one] = 0
        shares = (shared >= MIN_SHARED) * shared / np.minimum(sizes, sizes[one]).clip(1)
        for group in (range(references), range(references, len(own))):
            other = max(group, key=shares.__getitem__, default=one)
            if shares[other] >= THRESHOLD:
                is_in_order = other < references or one < other
                yield (one, other) if is_in_order else (other, one), float(shares[other])


def _quote(submission: Submission, matched: Hashes) -> Quote:
    places = fingerprint.of(submission).lines(matched)
    files = list(dict.fromkeys(place.file for place in places))
    places.sort(key=lambda place: (files.index(place.file), place.line))
    lines = [(place, submission.line(*place) or "") for place in places[:MAX_QUOTED_LINES]]
    return Quote(lines, len(places) - len(lines))


def _read(path: Path, assignment: Assignment) -> Submission:
    """One that cannot be read counts as empty, so it matches nothing."""
    try:
        return assignment.read(path)
    except UsageError:
        return Submission(assignment.settings.file, {})

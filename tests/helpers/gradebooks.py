"""Batches to export, made without grading."""

import csv
from pathlib import Path

import msgspec

from grader.batch.folder import BatchFolder
from grader.batch.gradebook.export import Request, export
from grader.batch.gradebook.roster import with_roster
from grader.model.batch import Entry, Manifest, Person
from grader.model.result import VIRTUAL_DEVICE, Check, Provenance, Result

SAMPLES = Path(__file__).parents[1] / "samples"


def entry(id, name="", *ids, **fields):
    people = [] if fields.get("is_team") else [Person(name=name, ids=[id, *ids])]
    return Entry(id=id, name=name, **{"people": people, "submission": f"hash of {id}"} | fields)


def result(entry, score, unmeasured=0, reason="hardware"):
    check = Check(id="speed", title="Fast", group="", status="unmeasured", score=0, possible=20)
    check.unmeasured, check.reason, check.message = unmeasured, reason, f"Open: {reason}."
    return Result(
        assignment="assignment3",
        title="Timing",
        score=score,
        possible=100,
        unmeasured=unmeasured,
        seed=7,
        device=VIRTUAL_DEVICE,
        sandbox="none",
        checks=[check] if unmeasured else [],
        findings=[],
        provenance=Provenance(submission=entry.submission, assignment="checks", versions={}),
    )


class Class:
    """`graded` pairs each entry with the other arguments of `result`, if it has one."""

    def __init__(self, place, source, graded, roster=None):
        self.place, self.folder = place, BatchFolder(place / "batch")
        for name in ("results", "reports"):
            (self.folder.path / name).mkdir(parents=True)
        for each, *points in graded:
            if points:
                self.folder.result_file(each).write_bytes(result(each, *points).to_json())
                self.folder.report_file(each).write_text(f"report of {each.id}")
        entries = [each for each, *_ in graded]
        if roster:
            entries = with_roster(entries, self.file("roster.csv", roster), source)
        manifest = Manifest(
            assignment="assignment3",
            title="Timing",
            possible=100,
            assignment_hash="checks",
            seed=7,
            source=source,
            entries=entries,
        )
        self.folder.manifest_file.write_bytes(msgspec.json.encode(manifest))
        self.output = place / "out.csv"

    def file(self, name, content):
        (self.place / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return self.place / name

    def export(self, to="csv", sheet=None, policy=None, **options):
        sheet = self.file("sheet.csv", sheet) if sheet is not None else None
        policy = self.file("policy.toml", f"format = 1\n{policy}") if policy is not None else None
        request = Request(to=to, sheet=sheet, policy=policy, **{"output": self.output} | options)
        self.outcome = export(self.folder, request)
        self.said = str(self.outcome)
        return self.output.read_bytes()

    def rows(self, **options):
        return list(csv.DictReader(self.export(**options).decode().splitlines()))

    def scores(self, **options):
        return {row["id"]: row["score"] for row in self.rows(**options)}

    @property
    def left_out(self):
        """The ids."""
        return [line.partition(")")[0].rpartition("(")[2] for line in self.outcome.left_out]

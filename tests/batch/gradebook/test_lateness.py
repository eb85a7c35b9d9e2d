"""One rule for lateness, from the export to the gradebook."""

import csv
from datetime import datetime

import pytest

from batches import course_in
from gradebooks import Class, entry, result
from grader.batch import file_bundle
from grader.batch.class_import import REPLACES, ClassFiles, import_class
from grader.batch.folder import BatchFolder
from grader.batch.folder_writer import FolderWriter, locked
from grader.batch.gradebook import policy
from grader.batch.gradebook.export import Request, export
from grader.course import lookup
from lms_exports import as_folder

DEADLINE = "2026-10-06 23:59"
NAMES = {
    "blackboard": lambda who, time: f"Task_{who}_attempt_{time:%Y-%m-%d-%H-%M-%S}_task.py",
    "brightspace": lambda who, time: f"1{ord(who)}-5 - {who} - {time:%b %d, %Y %I%M %p}/task.py",
}
ATTEMPTS = [
    ("a", "10-06 12:00", 10),
    ("a", "10-06 23:59:30", 20),
    ("b", "10-20 12:00", 30),
    ("c", "10-06 12:00", 40),
    ("c", "10-07 00:00", 50),
]


class Run:
    """A batch in which each file's text is its score."""

    def __init__(self, place, files):
        self.place, self.assignment = place, lookup.find("task", course_in(place))
        self.source, self.folder = as_folder(place, files), BatchFolder(place / "out")

    def rules(self, text):
        (self.place / "policy.toml").write_text(f"format = 1\n{text}")
        return self.place / "policy.toml"

    def batch(self, deadline=None, rules=None):
        rules = None if rules is None else self.rules(rules)
        work = ClassFiles(self.source, None, rules, deadline and policy.parse_time(deadline))
        with locked(self.folder.path) as folder:
            manifest = import_class(folder, self.assignment, b"", work, 7)
        manifest.possible = 100
        FolderWriter(folder, manifest).save()
        for each in manifest.entries:
            file_bundle.unpack(folder.submission_file(each).read_bytes(), self.place / "work")
            graded = result(each, float((self.place / "work/task.py").read_text()))
            graded.provenance.assignment = manifest.assignment_hash
            folder.result_file(each).write_bytes(graded.to_json())
        return manifest.entries

    def export(self, rules=None):
        output, rules = self.place / "out.csv", None if rules is None else self.rules(rules)
        self.said = str(export(self.folder, Request(to="csv", output=output, policy=rules)))
        rows = csv.DictReader(output.read_text().splitlines())
        return [(row["score"], row["late"]) for row in rows]


@pytest.fixture(params=NAMES)
def timed(request, tmp_path):
    name = NAMES[request.param]
    files = {name(w, datetime.fromisoformat(f"2026-{t}")): str(s) for w, t, s in ATTEMPTS}
    return Run(tmp_path, files)


@pytest.mark.parametrize(
    "given",
    [
        {"deadline": DEADLINE},
        {"deadline": f"{DEADLINE} +09:00"},
        {"rules": f"deadline = {DEADLINE}"},
        {"rules": f'deadline = {DEADLINE}:00\ntime_zone = "Asia/Tokyo"'},
        {"rules": "deadline = 2026-10-06"},
    ],
)
def test_a_deadline_lasts_through_its_minute_and_later_work_is_not_accepted(timed, given):
    assert [each.late for each in timed.batch(**given)] == [False, True, False]
    assert timed.export() == [("20", "no"), ("", "yes"), ("40", "no")]
    assert "14 days late, which is not accepted" in timed.said


def test_a_policy_with_no_deadline_keeps_the_batchs(timed):
    timed.batch(DEADLINE)
    assert timed.export('missing = "zero"') == [("20", "no"), ("0", "yes"), ("40", "no")]
    assert timed.export("[late]\npercent_per_day = 1")[1] == ("16", "yes")


def test_a_later_deadline_takes_the_place_of_the_policys_in_both_commands(timed):
    timed.batch(rules=f"deadline = {DEADLINE}")
    timed.batch("2026-10-21")
    assert timed.export() == [("20", "no"), ("30", "no"), ("50", "no")]


def test_a_stricter_policy_gives_no_zero_to_whoever_was_also_on_time(timed):
    timed.batch()
    rows = timed.export(f'deadline = {DEADLINE}\nmissing = "zero"')
    assert [score for score, _ in rows] == ["20", "0", ""]
    assert "accepts earlier work than was graded" in timed.said


def test_the_deadline_holds_for_gradescope(tmp_path):
    times = ("2026-10-07 03:59:59.500000000 Z", "2026-10-07 04:00:00.000000000 Z")
    listed = "".join(
        f"submission_{n}:\n  :submitters:\n  - :sid: '{n}'\n  :created_at: {time}\n"
        for n, time in enumerate(times)
    )
    files = {"submission_metadata.yml": listed} | {f"submission_{n}/task.py": "9" for n in "01"}
    run = Run(tmp_path, files)
    run.batch(f"{DEADLINE} -04:00")
    assert run.export() == [("9", "no"), ("", "yes")]


def test_canvas_late_work_is_accepted_only_with_no_rules_or_a_late_table(tmp_path):
    run = Run(tmp_path, {"one_1_11_task.py": "80", "two_LATE_2_12_task.py": "80"})
    run.batch()
    assert run.export()[1] == ("80", "yes") and "1 handed in late" in run.said
    for rules, score in [
        ("", ""),
        ('missing = "zero"', "0"),
        (f'deadline = {DEADLINE}\nmissing = "zero"', "0"),
        (f'deadline = {DEADLINE}\ngrace_minutes = 5\nmissing = "zero"', ""),
        ("students.2.extra_days = 1", "80"),
        ("late.flat_percent = 0", "80"),
    ]:
        assert [score for score, _ in run.export(rules)] == ["80", score], rules
    run.batch(DEADLINE)
    assert run.export() == [("80", "no"), ("", "yes")]


def test_moodles_late_work_is_not_accepted_without_a_late_table(tmp_path):
    sheet = (
        "Identifier,Full name,Status,Grade,Maximum Grade,Last modified (grade)\n"
        "Participant 1,A,Submitted for grading,{},100,-\n"
        "Participant 2,B,Submitted for grading - 2 days 3 hours late,,100,-\n"
    )
    batch = Class(tmp_path, "moodle", [(entry("1", "A"), 80), (entry("2", "B"), 80)])
    assert batch.export("moodle", sheet.format(""), "") == sheet.format("80.00").encode()
    assert batch.left_out == ["2"]


def test_a_plain_folder_is_on_time_for_the_batchs_deadline(tmp_path):
    run = Run(tmp_path, {"a/task.py": "1", "b/task.py": "2"})
    run.batch(DEADLINE)
    assert run.export() == [("1", ""), ("2", "")] and "has no time" in run.said


@pytest.mark.parametrize("time", ["2026-10-06 23:59", "2026-10-06T23:59", "2026-10-07 03:59Z"])
def test_a_time_in_the_policy_needs_no_seconds(tmp_path, time):
    text = f'format = 1\ntime_zone = "America/New_York"\ndeadline = {time}\n'
    (tmp_path / "policy.toml").write_text(f"{text}[students.a]\ndeadline = {time}  # the same\n")
    cutoff = policy.load(tmp_path / "policy.toml").cutoff(entry("a"))
    assert cutoff.isoformat(" ", "seconds") == "2026-10-06 23:59:59-04:00"


def test_the_note_that_work_was_replaced_stays(tmp_path):
    run = Run(tmp_path, {"a/task.py": "1", "b/task.py": "2"})
    run.batch()
    (run.source / "a/task.py").write_text("3")
    for _ in range(3):
        (note,) = run.batch()[0].notes
        assert note.startswith(f"{REPLACES} 1,")

"""grade batch: what is graded, what is stored, and what a second run does."""

import hashlib
import json
import os
import shutil
import subprocess

import msgspec
import pytest

from batches import CHECKS, HALF_RIGHT, RIGHT, batch, class_in, course_in, grades, results
from grader.batch import file_bundle, retries
from grader.batch.folder import BatchFolder, Row
from grader.batch.job import Job, Outcome
from grader.batch.job_process import grade_job
from grader.batch.job_queue import pending_job
from grader.batch.scheduling import Capacity, Slot, free_slot
from grader.course import lookup
from grader.model.batch import Entry
from grader.model.finding import Finding
from grader.model.result import Provenance, Result
from lms_exports import as_zip, zipped
from support import ROOT, run_grade

SAMPLES = ROOT / "tests/samples"


def test_an_export_goes_in_and_the_sheet_comes_back_filled(tmp_path):
    course_in(tmp_path)
    export = {
        "one_1_11_task-1.py": RIGHT,
        "李_LATE_2_12_work.zip": zipped({"src/task.py": HALF_RIGHT}),
        "three_3_13_work.zip": b"PK not a zip",
    }
    sheet = tmp_path / "sheet.csv"
    sheet.write_text("Student,ID,Section,Task (7)\nOne,1,A,\n李,2,A,\nThree,3,A,\nFour,4,A,\n")
    said = batch(tmp_path, "--roster", sheet, source=as_zip(tmp_path, export), status=1)
    assert grades(tmp_path) == {
        "1": ("graded", "10"),
        "2": ("graded", "4"),
        "3": ("refused", ""),
        "4": ("missing", ""),
    }
    assert "work.zip is not an archive" in said
    out, found = tmp_path / "out", results(tmp_path)
    manifest = json.loads((out / "batch.json").read_text())
    for name, result in found.items():
        handed_in = (out / f"submissions/{name}.zip").read_bytes()
        assert result["provenance"]["submission"] == hashlib.sha256(handed_in).hexdigest()
        assert result["provenance"]["assignment"] == manifest["assignment_hash"]
        assert result["provenance"]["versions"]["numba"] and result["seed"] == manifest["seed"]
        assert f"reports/{name}.html" in (out / "index.html").read_text()
        assert "grade-job-" not in (out / f"reports/{name}.html").read_text()
    filled = tmp_path / "filled.csv"
    run_grade("export", out, "--to=canvas", "--sheet", sheet, "--output", filled)
    cells = [line.rpartition(",")[2] for line in filled.read_text().splitlines()[1:]]
    assert cells == ["10.00", "4.00", "", ""]


@pytest.mark.slow
def test_running_again_grades_only_what_has_changed_and_loses_nobody(tmp_path):
    course = course_in(tmp_path)
    class_in(tmp_path, {"a": RIGHT, "b": HALF_RIGHT})
    assert "2 graded in this run" in batch(tmp_path)
    (course / "assignments/task/README.md").write_text("A better handout.")
    (tmp_path / "out/reports/a.html").unlink()
    assert "0 graded in this run" in batch(tmp_path)
    assert (tmp_path / "out/reports/a.html").exists()

    shutil.rmtree(tmp_path / "class/a")
    class_in(tmp_path, {"b": RIGHT, "c": HALF_RIGHT})
    said = batch(tmp_path)
    assert "2 graded in this run" in said and "1 in place of earlier work" in said
    (kept,) = tmp_path.glob("out/replaced/b-*.json")
    assert json.loads(kept.read_text())["score"] == 4 and kept.with_suffix(".zip").exists()
    assert grades(tmp_path) == {"a": ("graded", "10"), "b": ("graded", "10"), "c": ("graded", "4")}

    checks = course / "assignments/task/test_task.py"
    checks.write_text(checks.read_text().replace("points=4", "points=14"))
    assert "3 graded in this run" in batch(tmp_path)
    assert grades(tmp_path) == {"a": ("graded", "20"), "b": ("graded", "20"), "c": ("graded", "14")}
    assert "a batch has one seed" in batch(tmp_path, "--seed=1000000001", status=2)


@pytest.mark.slow
def test_a_hang_and_changed_global_state_reach_no_other_student(tmp_path):
    course_in(tmp_path, settings="[limits]\nseconds = 2\n")
    spoiler = "import builtins\nbuiltins.SPOILT = open('/tmp/spoilt', 'w')\n" + RIGHT
    hang = "def solve(x):\n    while x:\n        pass\n    return 0\n"
    wary = "import builtins, os\n" + RIGHT.replace(
        "2 * x", "2 * x + hasattr(builtins, 'SPOILT') + os.path.exists('/tmp/spoilt')"
    )
    class_in(tmp_path, {"a": spoiler, "b": hang, "c": wary})
    batch(tmp_path, "--cores=1")
    assert grades(tmp_path) == {"a": ("graded", "10"), "b": ("graded", "4"), "c": ("graded", "10")}


def test_nobody_is_graded_where_the_reference_does_not_pass(tmp_path):
    course_in(tmp_path, reference=HALF_RIGHT)
    class_in(tmp_path, {"a": RIGHT})
    assert "The reference solution does not pass" in batch(tmp_path, status=3)
    assert grades(tmp_path) == {"a": ("pending", "")}


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("gcc"), reason="needs gcc")
def test_a_card_that_does_not_reach_the_sandbox_stops_the_batch(tmp_path, monkeypatch):
    """A driver that lists a card, and can do nothing with it."""
    calls = ("cuInit", "cuDeviceTotalMem_v2", "cuDeviceGetUuid")
    source = "int cuDeviceGetCount(int *n) { *n = 1; return 0; }"
    source += "".join(f"int {name}() {{ return 0; }}" for name in calls)
    build = ["gcc", "-shared", "-xc", "-", "-o", tmp_path / "libcuda.so.1"]
    subprocess.run(build, input=source, text=True, check=True)
    monkeypatch.setenv("LD_LIBRARY_PATH", str(tmp_path))
    course_in(tmp_path, CHECKS + '@check("Fast", points=1, group="speed")\ndef test_fast(): pass')
    class_in(tmp_path, {"a": RIGHT})
    assert "give --device virtual" in batch(tmp_path, "--device=auto", status=3)
    assert grades(tmp_path) == {"a": ("pending", "")}


@pytest.mark.slow
def test_a_fault_is_tried_again_and_then_flagged_and_a_later_run_mends_it(tmp_path):
    tries, broken = tmp_path / "tries", tmp_path / "broken"
    broken.touch()
    faulty = f"""
@check("Needs the machine", points=5)
def test_machine(submission):
    import os
    if submission.solve(1).value == 3 and os.path.exists({str(broken)!r}):
        print(file=open({str(tries)!r}, "a"), flush=True)
        raise OSError("the disk is on fire")
"""
    course_in(tmp_path, CHECKS + faulty)
    class_in(tmp_path, {"a": HALF_RIGHT})
    assert "the disk is on fire" in batch(tmp_path, status=3)
    assert len(tries.read_text()) == retries.MAX_ATTEMPTS
    assert grades(tmp_path)["a"][0] == "review" and results(tmp_path)["a"]["unmeasured"] == 5
    broken.unlink()
    batch(tmp_path)
    assert grades(tmp_path) == {"a": ("graded", "9")}


def test_a_batch_needs_a_sandbox_or_to_be_told_otherwise(tmp_path, monkeypatch):
    course_in(tmp_path)
    class_in(tmp_path, {"a": RIGHT})
    monkeypatch.setenv("PATH", os.devnull)
    monkeypatch.setenv("DOCKER_HOST", f"unix://{tmp_path}/none")
    assert "give --sandbox none" in batch(tmp_path, status=2)
    assert not results(tmp_path)


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        (["--cluster=slrum"], "There is no cluster 'slrum'"),
        (["--deadline=friday"], "is not a time"),
        ([], "is not a batch, but holds grades.csv"),
    ],
)
def test_wrong_usage_touches_nothing(tmp_path, options, complaint):
    course_in(tmp_path)
    class_in(tmp_path, {"a": RIGHT})
    (tmp_path / "out").mkdir()
    (tmp_path / "out/grades.csv").write_text("mine")
    assert complaint in batch(tmp_path, *options, status=2)
    assert [path.read_text() for path in (tmp_path / "out").iterdir()] == ["mine"]


def test_a_folder_that_holds_only_the_download_is_not_a_class_of_one(tmp_path):
    course_in(tmp_path)
    (tmp_path / "class").mkdir()
    as_zip(tmp_path / "class", {"one_1_11_task.py": RIGHT})
    assert "is an export from Canvas. Give it" in batch(tmp_path, status=2)


def test_work_in_which_nothing_can_be_run_is_left_to_staff(tmp_path):
    course = file_bundle.of_assignment(lookup.find("task", course_in(tmp_path)))
    options = {"seed": 1, "time_scale": 1, "sandbox": "none", "device": "virtual"}
    work = file_bundle.pack({"notes.py": b"x = 1"})
    outcome = grade_job(Job(assignment="task", course=course, submission=work, **options), tmp_path)
    assert outcome == Outcome(refusal="The submission has no file task.py.")


def test_a_stored_batch_of_format_1_opens_whole():
    folder = BatchFolder(SAMPLES / "batch-format-1")
    manifest = folder.manifest()
    assert json.loads(msgspec.json.encode(manifest)) == json.loads(folder.manifest_file.read_text())
    rows = [(row.status, row.result and row.result.score) for row in folder.rows(manifest)]
    assert rows == [("graded", 10), ("graded", 4), ("refused", None), ("missing", None)]


def sample(**changes):
    result = msgspec.json.decode((SAMPLES / "result-format-1.json").read_bytes(), type=Result)
    return msgspec.structs.replace(result, **changes)


def test_a_crash_counts_only_when_it_has_happened_twice():
    crashed, slow = (sample(findings=[Finding(code=c, message="")]) for c in ("crash", "timeout"))
    assert retries.is_confirmed(sample(), [])
    assert not retries.is_confirmed(crashed, [])
    assert not retries.is_confirmed(crashed, [slow])
    assert retries.is_confirmed(crashed, [slow, crashed])


def test_a_timeout_is_graded_again_when_there_is_more_time():
    made_by = Provenance(submission="", assignment="", versions={}, time_scale=2)
    slow = sample(checks=[], findings=[Finding(code="timeout", message="")], provenance=made_by)
    row = Row(Entry(id="a", submission="0"), "graded", slow)
    assert pending_job(row, 2) is None and pending_job(row, 4)


def test_a_grading_on_a_card_may_change_the_speed_points_alone():
    faster, worse = sample(), sample()
    faster.checks[-1].score += 1
    worse.checks[0].score -= 1
    assert not retries.disagree(faster, sample()) and retries.disagree(worse, sample())


def test_a_batch_of_the_built_in_assignment_is_not_taken_for_ones_own(tmp_path):
    course_in(tmp_path)
    class_in(tmp_path, {"a": RIGHT})
    shutil.copytree(SAMPLES / "batch-format-1", tmp_path / "out")
    manifest = tmp_path / "out/batch.json"
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | {"is_built_in": True}))
    assert "holds a batch of the built-in task" in batch(tmp_path, status=2)


def test_points_that_lacked_a_gpu_wait_for_a_card():
    row = Row(Entry(id="a", submission="0"), "unmeasured", sample())
    assert pending_job(row).needs_card


def test_cards_are_used_side_by_side_and_never_past_their_slots():
    workers = [
        Capacity("one", 4, {"A": 2, "B": 1}),
        Capacity("two", 4, {"B": 1}),
        Capacity("cpu", 1, {}),
    ]
    taken = []
    while slot := free_slot(workers, taken, with_card=True):
        taken.append(slot)
    assert [slot.card for slot in taken] == ["A", "B", "A"]
    assert free_slot(workers, taken, with_card=False) == Slot("cpu")
    while slot := free_slot(workers, taken, with_card=False):
        taken.append(slot)
    assert len(taken) == 9

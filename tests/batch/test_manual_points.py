"""Points that staff enter: the kept files, the sheet, and the way to the student's report."""

import json
import shutil
import zipfile

import msgspec
import pytest

from batches import HALF_RIGHT, RIGHT, batch, class_in, course_in, grades
from grader.batch import file_bundle, history
from grader.batch.folder import BatchFolder
from grader.batch.gradebook.standings import update_sheet
from grader.course import lookup
from grader.model.errors import UsageError
from grader.report import formats, html
from grader.report.format_context import FormatContext
from reports import NASTY
from support import ROOT, run_grade
from terms import REPORT, Lab, attempt, rows_of

SAMPLE = ROOT / "tests/samples/batch-manual-format-1"
WORK = {"a/task.py": "60", "a/report.pdf": "first", "b/task.py": "45+20", "c/Essay.PDF": "alone"}


@pytest.fixture(scope="module")
def graded(tmp_path_factory):
    return Lab(tmp_path_factory.mktemp("graded"), REPORT).run(WORK, roster="id\na\nb\nc\n007\n")


@pytest.fixture
def lab(graded, tmp_path):
    copy = Lab(tmp_path, REPORT)
    shutil.copytree(graded.folder.path, copy.folder.path)
    return copy


def test_the_class_page_links_each_report_and_says_whose_is_missing(graded):
    for id, content in (("a", "first"), ("c", "alone")):
        (path,) = (graded.folder.path / "files" / id).iterdir()
        assert path.read_text() == content and f'href="files/{id}/{path.name}"' in graded.page
    assert graded.page.count("report.pdf is missing.") == 1
    assert "report.pdf" in zipfile.ZipFile(graded.folder.path / "submissions/a.zip").namelist()
    statuses = [row["status"] for row in rows_of(graded.folder.path / "grades.csv")]
    assert statuses == ["unmarked", "unmeasured", "refused", "missing"]


@pytest.mark.parametrize(("rule", "score"), [("scale", "70"), ("zero", "55"), ("award", "75")])
def test_the_rule_for_a_gpus_points_leaves_staffs_points_alone(lab, rule, score):
    assert set(lab.scores(unmeasured=rule).values()) == {""}
    assert "a (a): Enter the points for Report in points.csv." in lab.said
    lab.enter(a=17.5, b=10, c=12)
    assert lab.scores(unmeasured=rule) == {"a": "77.5", "b": score, "c": "12", "007": ""}
    assert "Left out" not in lab.said


def test_a_platforms_score_is_out_of_the_other_points(graded):
    result = graded.folder.row(manifest := graded.folder.manifest(), manifest.entries[1]).result
    for rule, score in (("scale", 60), ("zero", 45), ("award", 65)):
        shown = json.loads(formats.find("gradescope").render(result, FormatContext(rule)))
        assert shown["score"] == score and sum(test["max_score"] for test in shown["tests"]) == 80
    assert "20 not measured (they need a GPU), 20 to be marked by staff." in html.render(result)


def test_a_comment_reaches_the_report_as_text(lab):
    lab.enter(a=(5, f"Too short.\n{NASTY}"), c=(12, "Where is the code?"))
    reports = lab.feedback(
        '[students.a]\ncomment = "Illness"\nfeedback = "See me."', unmeasured="zero"
    )
    assert sorted(reports) == ["a.html", "c.html"] and "Where is the code?" in reports["c.html"]
    assert "<strong>65</strong>" in reports["a.html"] and "See me." in reports["a.html"]
    assert "Illness" not in reports["a.html"]
    for page in (
        reports["a.html"],
        lab.run(WORK).folder.path.joinpath("reports/a.html").read_text(),
    ):
        assert "Too short.\n" in page and "&lt;script" in page and "<script" not in page


def test_changed_work_gets_a_new_row_and_the_old_entry_stays(lab):
    lab.enter(a=(15, "Good"))
    assert lab.run(WORK | {"a/task.py": "70"}).scores(unmeasured="zero")["a"] == "85"
    lab.run(WORK | {"a/report.pdf": "second"})
    assert (
        lab.scores(unmeasured="zero")["a"] == "" and "changed after it got 15 in row 2" in lab.said
    )
    assert "Changed after it was marked" in lab.page
    lab.enter(a=18)
    assert lab.scores(unmeasured="zero")["a"] == "78"
    assert lab.run(WORK).scores(unmeasured="zero")["a"] == "75"
    own = [(r["points"], r["comment"]) for r in rows_of(lab.folder.points_file) if r["id"] == "a"]
    assert own == [("15", "Good"), ("18", "")]


@pytest.mark.parametrize("encoding", ["cp1252", "utf-8-sig", "utf-16"])
def test_the_sheet_is_read_and_added_to_as_a_spreadsheet_saved_it(lab, encoding):
    text = 'Lab 1;;;;\r\nPoints;ID;Part;Comments;TA\r\n17,5;a;Report;"Très\nbien";Z\r\n3;7;report;;'
    lab.folder.points_file.write_bytes(text.encode(encoding))
    for _ in range(2):
        scores = lab.scores(unmeasured="zero")
        assert (scores["a"], scores["007"]) == ("77.5", "3")
        update_sheet(lab.folder, lab.folder.manifest())
    text = lab.folder.points_file.read_text("utf-16" if encoding == "utf-16" else "utf-8")
    assert '17,5;a;Report;"Très\nbien";Z' in text and text.count("report.pdf is missing") == 1


def test_an_id_that_a_spreadsheet_has_rounded_is_told_by_the_version(lab):
    lab.enter(a="1.00E+01")
    lab.folder.points_file.write_text(
        lab.folder.points_file.read_text().replace("\na,", "\n2.02E+11,")
    )
    assert lab.scores(unmeasured="zero")["a"] == "70"


@pytest.mark.parametrize(
    ("row", "complaint"),
    [
        ("b,report,20,21,", "row 3: 21 is over the maximum of Report. Write a number from 0 to 20"),
        ("b,report,20,good,", "row 3: the points are 'good'. Write a number"),
        ("b,report,20,-1,", "row 3: the points are '-1'"),
        ("b,report,20,15-Oct,", "row 3: the points are '15-Oct'"),
        ("b,report,10,5,", "row 3: it was marked out of 10, and Report now has 20"),
        ("z,report,20,5,", "row 3: nobody in the batch has the id 'z'"),
        ("b,essay,20,5,", "row 3: there is no part 'essay'. Write report"),
        ("a,report,20,6,", "row 3: row 2 has points for the same work"),
    ],
)
def test_a_bad_entry_stops_the_export_and_stays_in_the_sheet(lab, row, complaint):
    lab.folder.points_file.write_text(
        f'id,part,possible,points,comment\na,report,20,5,"x\ny"\n{row}'
    )
    update_sheet(lab.folder, lab.folder.manifest())
    assert row in lab.folder.points_file.read_text()
    with pytest.raises(UsageError, match=complaint):
        lab.scores(unmeasured="zero")


def test_no_kept_file_can_run_as_a_page(tmp_path):
    names = {"notes.html": "<script>", "plot.SVG": "<svg onload=1>", "trace.nsys-rep": "\0"}
    lab = Lab(tmp_path, REPORT.replace('["report.pdf"]', json.dumps(list(names))))
    lab.run({f"a/{name}": text for name, text in names.items()} | {"b/task.py": "1"})
    kept = sorted(path.suffix for path in (lab.folder.path / "files/a").iterdir())
    assert kept == [".txt", ".txt", ".zip"]


def test_a_report_of_another_kind_is_kept_and_named(tmp_path):
    files = {attempt(who, 5): "60" for who in "abc"} | {attempt("c", 4, "report.pdf"): "early"}
    others = {"a": "report.docx", "b": "Essay.odt", "c": "handout.docx"}
    lab = Lab(tmp_path, REPORT).run(files | {attempt(who, 5, n): n for who, n in others.items()})
    kept = [sorted(p.suffix for p in lab.folder.path.glob(f"files/{who}/*")) for who in "abc"]
    assert kept == [[".docx"], [".txt"], [".docx", ".pdf"]]
    assert "report.docx is kept for report.pdf, but is another kind of file." in lab.page


@pytest.mark.slow
def test_a_parts_title_is_not_broken_on_a_phone(tmp_path, visit):
    work = {"a-student-with-a-long-id/task.py": "1"}
    work["a-student-with-a-long-id/" + "my final version of the " * 4 + "report.pdf"] = ""
    page = visit(Lab(tmp_path, REPORT).run(work).page)
    lines = """cell => {
      const range = document.createRange();
      range.selectNodeContents(cell);
      return range.getClientRects().length;
    }"""
    assert page.locator("#marking td:nth-child(2)").evaluate(lines) == 1


def test_code_and_report_may_come_in_different_attempts_and_the_penalty_is_on_both(tmp_path):
    files = {attempt("a", 5): "60", attempt("a", 7, "report.pdf"): "late"}
    files |= {attempt("b", 4, "report.pdf"): "early", attempt("b", 5): "50"}
    rules = 'deadline = 2026-10-06\n[late]\npercent_per_day = 50\npercent_of = "score"'
    lab = Lab(tmp_path, REPORT).run(files, rules)
    assert "is missing" not in lab.page
    lab.enter(a=20, b=20)
    assert "1 day late: 50% off. That takes 80 points to 40." in lab.feedback()["a.html"]
    assert lab.scores() == {"a": "40", "b": "70"}


@pytest.mark.parametrize("name", ["../x.pdf", "/x.pdf", "*.pdf", ""])
def test_a_file_that_cannot_be_a_students_is_refused_in_the_settings(tmp_path, name):
    course = course_in(tmp_path, settings=REPORT.replace("report.pdf", name))
    with pytest.raises(UsageError, match="Give each name inside the submission"):
        lookup.find("task", course)


def test_given_files_travel_with_a_job_and_count_in_its_hash(tmp_path):
    assignment = lookup.find("task", course_in(tmp_path))
    (assignment.folder / "given").mkdir()
    (tmp_path / "shared").mkdir()
    (assignment.folder / "given/data").symlink_to(tmp_path / "shared")
    (tmp_path / "shared/in.raw").write_bytes(b"\0\xff\r\n")
    file_bundle.unpack(bundle := file_bundle.of_assignment(assignment), tmp_path / "job")
    assert (tmp_path / "job/assignments/task/given/data/in.raw").read_bytes() == b"\0\xff\r\n"
    (tmp_path / "shared/in.raw").write_bytes(b"\0")
    assert file_bundle.of_assignment(assignment) != bundle


def test_a_stored_batch_with_staffs_points_opens_whole(tmp_path):
    lab = Lab(tmp_path)
    lab.folder = BatchFolder(SAMPLE)
    for file, read in (("batch", lab.folder.manifest()), ("history", history.read(lab.folder))):
        stored = json.loads((SAMPLE / f"{file}.json").read_text())
        assert json.loads(msgspec.json.encode(read)) == stored
    assert lab.scores() == {"1": "85", "2": "62.5"}


@pytest.mark.slow
def test_from_a_students_run_to_the_gradebook(tmp_path):
    course = course_in(tmp_path, settings=REPORT)
    work = class_in(tmp_path, {"a": RIGHT, "b": HALF_RIGHT})
    (work / "a/report.pdf").write_text("%PDF")
    own = run_grade("task", work / "a", "--course", course, "--device=virtual")
    assert own.returncode == 0 and "10 of 30 points. None lost, 20 to be marked" in own.stdout
    assert "total is 100. In assignment.toml write total = 30" in batch(tmp_path, status=2)
    settings = course / "assignments/task/assignment.toml"
    settings.write_text("total = 30\n" + settings.read_text())
    assert "2 graded but for points that staff enter" in batch(tmp_path)
    lab = Lab(tmp_path)
    lab.enter(a=19, b=21)
    assert "row 3: 21 is over the maximum" in batch(tmp_path, status=1)
    assert grades(tmp_path) == {"a": ("graded", "29"), "b": ("unmarked", "4")}
    lab.enter(b=0)
    assert lab.scores() == {"a": "29", "b": "4"}

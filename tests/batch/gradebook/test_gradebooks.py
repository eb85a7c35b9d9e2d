"""Filling in an LMS's own sheet, and its feedback archive."""

import csv
import io
import subprocess
import sys
import zipfile

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gradebooks import Class, entry
from grader.batch.gradebook import students
from grader.model.errors import UsageError
from support import run_grade

# In each sheet, <1> and <2> stand where the two students' grades belong.
CANVAS = """\
Student,ID,SIS User ID,SIS Login ID,Section,Assignment 3 (4242),Assignment 30 (9),Current Score
,,,,,Manual Posting,,
    Points Possible,,,,,100.00,5.00,(read only)
"Öne, First",1001,1002,user1,GPU 101,<1>,4.00,91.20
"Two, Second",1002,0007,user2,GPU 101,<2>,,
"Student, Test",1999,,abc123,GPU 101,,,
"""
MOODLE = """\
Identifier,"Full name",Group,Status,Grade,"Maximum Grade","Grade can be changed",\
"Last modified (submission)","Last modified (grade)","Feedback comments"
"Participant 7001","First Öne","Team 7",Submitted,<1>,100.00,Yes,\
"Tuesday, 6 October 2026, 9:05 PM",-,"<p>Two
""lines""</p>"
"Participant 7002","Second Two","Team 7",Submitted,<2>,100.00,Yes,\
"Wednesday, October 7, 2026, 12:05 AM",-,=kept
"""
BLACKBOARD = """\
"Last Name","First Name","Username","Student ID","Assignment 3 [Total Pts: 100 Score] |123456"
"Öne","First","user1","","<1>"
"Two","Second","user2","0007","<2>"
"""
BRIGHTSPACE = """\
OrgDefinedId,Username,Last Name,First Name,\
Assignment 3 Points Grade <Numeric MaxPoints:100 Weight:10>,End-of-Line Indicator
#S0001,#user1,Öne,First,<1>,#
#S0002,#user2,Two,Second,<2>,#
"""
SHEETS = {"canvas": CANVAS, "moodle": MOODLE, "blackboard": BLACKBOARD, "brightspace": BRIGHTSPACE}
PEOPLE = {
    "canvas": [("1001", "önefirst"), ("1002", "twosecond")],
    "moodle": [("7001", "First Öne"), ("7002", "Second Two")],
    "blackboard": [("user1", "First Öne"), ("user2", "Second Two")],
    "brightspace": [("11-5", "First Öne"), ("12-5", "user2 Second Two")],
}


def cells(sheet, first="", second=""):
    return sheet.replace("<1>", first).replace("<2>", second).encode()


def pair(place, lms, first=(87.5,), second=(40,)):
    one, two = (entry(id, name) for id, name in PEOPLE[lms])
    one.feedback_prefix = f"önefirst_{one.id}_50001_"
    return Class(place, lms, [(one, *first), (two, *second)])


@pytest.mark.parametrize("lms", SHEETS)
@pytest.mark.parametrize(
    "save",
    [
        lambda text: text.encode(),
        lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
        lambda text: text.replace(",", "\t").replace("\t ", ", ").encode("utf-16"),
        lambda text: ("\ufeff" + text).encode("utf-16-be"),
        lambda text: text.replace(",", ";").replace("; ", ", ").replace(".", ",").encode("cp1252"),
        lambda text: ("Grades of GPU 101\n\n" + text + "\n,,\n").encode(),
        lambda text: text.upper().rstrip().encode(),
    ],
    ids=["plain", "bom", "utf-16", "big-endian", "semicolons", "title", "capitals"],
)
def test_only_the_grades_change(tmp_path, lms, save):
    batch, sheet = pair(tmp_path, lms), SHEETS[lms]
    filled = batch.export(lms, save(cells(sheet).decode()))
    assert filled == save(cells(sheet, "87.50", "40.00").decode())
    assert batch.left_out == []


@settings(max_examples=60, derandomize=True, deadline=None)
@given(
    st.lists(st.text('a,;"\r\n\t é', max_size=6), min_size=2, max_size=2), st.sampled_from(",;\t")
)
def test_any_text_in_other_cells_survives(tmp_path_factory, texts, separator):
    def written(grade):
        text = io.StringIO()
        rows = [["id", "before", "grade", "after"], ["1", texts[0], grade, texts[1]]]
        csv.writer(text, delimiter=separator).writerows(rows)
        return text.getvalue().encode()

    path = tmp_path_factory.getbasetemp() / "any.csv"
    path.write_bytes(written(""))
    table, (student,) = students.read(path)
    table.put(student.rows[0], 2, "1,5")
    assert table.to_bytes() == written("1,5")


def test_grades_are_scaled_to_the_sheets_maximum_in_its_decimal_mark(tmp_path):
    batch, sheet = pair(tmp_path, "moodle"), MOODLE.replace("100.00", '"20,00"')
    assert batch.export("moodle", cells(sheet)) == cells(sheet, '"17,50"', '"8,00"')
    assert "Scaled from 100 points to the sheet's 20" in batch.said


@pytest.mark.parametrize("second", [(), (60, 20, "suspicious")])
def test_the_cell_of_someone_with_no_grade_stays(tmp_path, second):
    batch = pair(tmp_path, "canvas", second=second)
    filled = batch.export("canvas", cells(CANVAS, "10", "55"), unmeasured="award")
    assert (filled, batch.left_out) == (cells(CANVAS, "87.50", "55"), ["1002"])
    assert "Replaced the sheet's 10 with 87.5" in batch.said


def test_only_an_override_replaces_an_excused_cell(tmp_path):
    batch = pair(tmp_path, "canvas")
    filled = batch.export("canvas", cells(CANVAS, "ex", "EX"), "students.user2.score = 5")
    assert filled == cells(CANVAS, "ex", "5.00")
    assert "Kept the sheet's ex" in batch.said
    assert "Replaced the sheet's EX with 5" in batch.said


def test_a_zero_for_nothing_goes_only_in_an_empty_cell_and_only_if_asked(tmp_path):
    batch = Class(tmp_path, "canvas", [])
    sheet = cells(CANVAS, "70")
    assert batch.export("canvas", sheet) == sheet
    assert batch.export("canvas", sheet, 'missing = "zero"') == cells(CANVAS, "70", "0.00")


def test_a_grade_with_no_row_is_listed_and_a_namesake_does_not_get_it(tmp_path):
    batch = Class(tmp_path, "canvas", [(entry("7", "twosecond"), 80)])
    assert batch.export("canvas", cells(CANVAS), 'missing = "zero"') == cells(CANVAS)
    assert "(7): Scored 80, but has no row" in batch.outcome.left_out[0]


@pytest.mark.parametrize("roster", [None, "Student number,Name\nS0001,Same Name\nS0002,Same Name"])
def test_the_policy_tells_namesakes_apart(tmp_path, roster):
    graded = [(entry("11-5", "Same Name"), 80)]
    batch = Class(tmp_path, "brightspace", graded, roster)
    sheet = BRIGHTSPACE.replace("Öne,First", "Name,Same").replace("Two,Second", "Name,Same")
    assert batch.export("brightspace", cells(sheet), 'missing = "zero"') == cells(sheet)
    assert "line 2, 3 is in doubt" in batch.outcome.left_out[0]
    rules = 'missing = "zero"\nstudents.11-5.same_as = "S0002"'
    assert batch.export("brightspace", cells(sheet), rules) == cells(sheet, "0.00", "80.00")
    assert batch.left_out == []


def test_a_roster_joins_brightspace_to_a_sheet_with_no_names(tmp_path):
    graded = [(entry("11-5", "First Öne"), 80)]
    batch = Class(tmp_path, "brightspace", graded, "Name,Student number\nFirst Öne,42\n")
    sheet = "OrgDefinedId,Timing Points Grade,End-of-Line Indicator\n#0042,<1>,#\n#0043,,#\n"
    assert batch.export("brightspace", cells(sheet)) == cells(sheet, "80.00")


def test_a_row_never_gets_two_grades(tmp_path):
    graded = [(entry("user1", "user1"), 80), (entry("S0001", "S0001"), 60)]
    batch, sheet = Class(tmp_path, "folders", graded), cells(BRIGHTSPACE)
    assert (batch.export("brightspace", sheet), batch.left_out) == (sheet, ["user1", "S0001"])
    rules = 'students."batch:S0001".leave_out = true'
    assert batch.export("brightspace", sheet, rules) == cells(BRIGHTSPACE, "80.00")


def test_moodles_times_come_from_its_worksheet(tmp_path):
    batch = pair(tmp_path, "moodle")
    rules = "deadline = 2026-10-06\nlate.percent_per_day = 10"
    assert batch.export("moodle", cells(MOODLE), rules) == cells(MOODLE, "87.50", "30.00")
    for old, new in [("Wednesday, October", "Mittwoch, Oktober"), ("Submitted", "Extension until")]:
        sheet = MOODLE.replace(old, new)
        assert batch.export("moodle", cells(sheet), rules) == cells(sheet, "87.50")
        assert "cannot be computed" in batch.outcome.left_out[0]


def test_grades_that_moodle_would_skip_are_not_left_to_it(tmp_path):
    batch, sheet = pair(tmp_path, "moodle"), MOODLE.replace("<2>,100.00,Yes", "<2>,100.00,No")
    filled = batch.export("moodle", cells(sheet), "students.7001.score = 105")
    assert (filled, batch.left_out) == (cells(sheet, "100.00"), ["7002"])
    assert "Lowered 105 to 100" in batch.said


def test_a_translated_worksheet_needs_only_the_columns_name(tmp_path):
    sheet = (
        "标识符,全名,状态,成绩,最高成绩,最后修改\n"
        "参与者7001,First Öne,好,<1>,10.00,-\n参与者7002,Second Two,好,<2>,10.00,-\n"
    )
    filled = pair(tmp_path, "moodle").export("moodle", cells(sheet), column="成绩")
    assert filled == cells(sheet, "8.75", "4.00")


def unzipped(path):
    with zipfile.ZipFile(path) as archive:
        return {name: archive.read(name).decode() for name in archive.namelist()}


@pytest.mark.parametrize("is_team", [True, False])
def test_a_moodle_team_is_graded_by_member_and_gets_feedback_by_its_number(tmp_path, is_team):
    batch = Class(tmp_path, "moodle", [(entry("7003", "Team 7", is_team=is_team), 80)])
    sheet = MOODLE + '"Participant 7003","Third Three","Team 8",,,100.00,Yes,-,-,\n'
    filled = batch.export("moodle", cells(sheet), feedback=tmp_path / "feedback.zip")
    assert filled == cells(sheet, "80.00", "80.00")
    assert unzipped(tmp_path / "feedback.zip") == {
        "Team 7_7003_assignsubmission_file/feedback.html": "report of 7003"
    }


def test_canvas_feedback_goes_under_the_uploads_prefix_and_only_with_a_grade(tmp_path):
    batch = pair(tmp_path, "canvas", second=(60, 20, "suspicious"))
    batch.export("canvas", cells(CANVAS), feedback=tmp_path / "feedback.zip")
    expected = {"önefirst_1001_50001_feedback.html": "report of 1001"}
    assert (unzipped(tmp_path / "feedback.zip"), batch.left_out) == (expected, ["1002"])


@pytest.mark.parametrize(
    ("lms", "sheet", "options", "cause"),
    [
        ("canvas", None, {}, "give --sheet"),
        ("sakai", CANVAS, {}, "--to takes csv, blackboard"),
        ("canvas", MOODLE, {}, "no column ID"),
        ("moodle", CANVAS, {}, "grading worksheet"),
        ("moodle", MOODLE.replace("Maximum Grade", "Scale"), {}, "on a scale"),
        ("canvas", CANVAS.replace("Assignment 3 ", "HW "), {}, r"no column .* 'HW \(4242\)'"),
        ("canvas", CANVAS.replace("Assignment 30", "Assignment 3"), {}, "several columns"),
        ("canvas", CANVAS, {"column": "SIS User ID"}, "no column"),
        ("canvas", CANVAS.replace(" 3 (", " 3 Final Score ("), {}, "takes it for a total"),
        ("blackboard", BLACKBOARD.replace(" |123456", ""), {}, "new column of text"),
        ("blackboard", BLACKBOARD.replace("Score", "Letter"), {}, "primary display"),
        ("brightspace", BRIGHTSPACE.replace("End-of-Line", ""), {}, "End-of-Line"),
    ],
)
def test_a_sheet_that_the_lms_would_not_take_back_is_refused(tmp_path, lms, sheet, options, cause):
    batch = pair(tmp_path, "canvas")
    with pytest.raises(UsageError, match=cause):
        batch.export(lms, sheet and cells(sheet), **options)
    assert not batch.output.exists()


@pytest.mark.parametrize(
    "name",
    [
        "sheet.csv",
        "link",
        "policy.toml",
        "batch/grades.csv",
        "batch/results/1001.json",
        "no/a",
        ".",
    ],
)
def test_nothing_that_matters_is_overwritten(tmp_path, name):
    batch = pair(tmp_path, "canvas")
    (tmp_path / "link").symlink_to("sheet.csv")
    for option in ("output", "feedback"):
        with pytest.raises(UsageError, match=r"another file|Cannot write"):
            batch.export("canvas", cells(CANVAS), "", **{option: tmp_path / name})
    assert (tmp_path / "sheet.csv").read_bytes() == cells(CANVAS)


def test_the_command_says_by_its_status_whether_someone_was_left_out(tmp_path):
    batch = pair(tmp_path, "canvas", first=(60, 20), second=())
    sheet, rules = batch.file("sheet.csv", cells(CANVAS)), tmp_path / "policy.toml"
    rules.write_text("format = 1\nstudents.user2.score = 1")
    command = [
        "export",
        batch.folder.path,
        "--to=canvas",
        "--sheet",
        sheet,
        "--output",
        batch.output,
    ]
    assert run_grade(*command).returncode == 2
    finished = run_grade(*command, "--unmeasured=scale")
    assert finished.returncode == 1
    assert "Left out:\n  Two, Second (1002): pending" in finished.stdout
    assert run_grade(*command, "--unmeasured=scale", "--policy", rules).returncode == 0
    assert batch.output.read_bytes() == cells(CANVAS, "75.00", "1.00")


def test_export_needs_nothing_of_the_batch_extra():
    program = (
        "import sys, grader.cli.export, grader.batch.gradebook.export\n"
        "assert not {'dask', 'distributed', 'yaml', 'copydetect'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", program], check=True)

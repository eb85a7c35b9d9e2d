"""Slip days, weights, and one gradebook for a term."""

import shutil

import pytest

from gradebooks import SAMPLES, Class, entry
from grader.batch.folder import BatchFolder
from grader.batch.gradebook.export import Request
from grader.batch.gradebook.term_export import export_term
from grader.model.batch import Person
from grader.model.errors import UsageError
from terms import Lab, attempt, rows_of

TERM = (SAMPLES / "term-format-1.toml").read_text()
SLIP = "deadline = 2026-10-{:02}\nmax_slip_days = 2\n"
PER_DAY = "late.percent_per_day = 10\n"
ROSTER = "Username,Name\na,First One\nb,Second Two\nc,Third Three\n"


@pytest.fixture(scope="module")
def graded(tmp_path_factory):
    place = tmp_path_factory.mktemp("term")
    first = {attempt("a", 8): "80", attempt("b", 5): "60+20", attempt("c", 5): "100"}
    Lab(place, name="lab1").run(first, SLIP.format(6) + PER_DAY)
    # This one takes late work only with slip days, so they decide which attempt counts.
    second = {attempt(who, day): str(5 * day) for who in "abc" for day in (13, 14, 15)}
    Lab(place, name="lab2").run(second, SLIP.format(13))
    Lab(place, name="project").run({attempt("a", 21): "90", attempt("b", 23): "90"})
    (place / "project.toml").write_text(f"format = 1\n{SLIP.format(20)}{PER_DAY}")
    (place / "roster.csv").write_text(ROSTER)
    return place


@pytest.fixture
def place(graded, tmp_path):
    return shutil.copytree(graded, tmp_path / "term", ignore=shutil.ignore_patterns("*-inputs"))


def term(place, text=TERM, **options):
    (place / "term.toml").write_text(text)
    request = Request(**{"to": "csv", "output": place / "out.csv"} | options)
    said = str(export_term(place / "term.toml", request))
    return {row.get("id"): row for row in rows_of(place / "out.csv")}, said


def figures(row):
    return [row[f"{name} (of 100)"] for name in ("lab1", "lab2", "project")] + [row["total"]]


def test_the_sample_term_spends_slip_days_by_deadline_and_explains_each_figure(place):
    rows, said = term(place)
    assert said.startswith("Wrote 3 totals") and "Left out" not in said
    assert figures(rows["a"]) == ["80", "70", "80", "80"]
    assert figures(rows["b"]) == ["75", "75", "70", "73"]
    assert figures(rows["c"]) == ["", "65", "0", "39"]
    assert [row["slip days left"] for row in rows.values()] == ["0", "0", "0"]
    assert rows["a"]["explanation"] == (
        "60/100 of labs 80% (the mean of lab1 80%) + 40/100 of project 80% = 80%."
    )
    assert "1 day late, with 1 slip day: no penalty. Dropped" in rows["a"]["lab2 note"]
    assert "3 days late, with 1 slip day: 20% off." in rows["b"]["project note"]


def test_one_assignment_is_exported_as_the_term_counts_it_and_not_without_it(place):
    term(place)
    lab = Lab(place, name="lab2")
    assert lab.scores(term=place / "term.toml") == {"a": "70", "b": "75", "c": "65"}
    assert "with 2 slip days: no penalty" in lab.feedback(term=place / "term.toml")["b.html"]
    assert set(lab.scores().values()) == {""} and "Give --term" in lab.said


def test_the_total_goes_into_a_sheet_that_has_other_ids_and_another_order(place):
    sheet = "Student,ID,SIS Login ID,Section,Course total (9)\nPoints Possible,,,,50\n"
    sheet += '"Two, Second",2,b,A,{}\n"One, First",1,a,A,{}\n"New, Fourth",4,d,A,\n'
    (place / "sheet.csv").write_text(sheet.format("", ""))
    _, said = term(place, to="canvas", sheet=place / "sheet.csv")
    assert (place / "out.csv").read_text() == sheet.format("36.50", "40.00")
    assert "(c): Scored 39, but has no row" in said and "(4): Is in the sheet, and not on" in said


@pytest.mark.parametrize("is_roster", [False, True])
def test_a_student_whom_the_sheet_excuses_is_excused(place, is_roster):
    sheet = "Student,ID,SIS Login ID,Section,Project (7),Quiz (8),Course total (9)\n"
    sheet += '"One, First",1,a,A,,EX,\n"Two, Second",2,b,A,5,,\n"Three, Third",3,c,A,EX,,\n'
    (path := place / ("roster.csv" if is_roster else "sheet.csv")).write_text(sheet)
    _, said = term(place, to="canvas", sheet=path) if not is_roster else term(place)
    column = "total" if is_roster else "Course total (9)"
    assert [float(row[column]) for row in rows_of(place / "out.csv")] == [80, 73, 65]
    assert "is excused from Quiz in the sheet" in said


def test_a_grade_that_is_not_settled_leaves_no_total(place):
    (place / "lab1/results/b.json").unlink()
    rows, said = term(place, TERM.replace('missing = "zero"', ""))
    assert [row["total"] for row in rows.values()] == ["80", "", ""]
    assert "(b): lab1: pending" in said
    assert '(c): project: Nothing was handed in. Set missing = "zero"' in said


def flagged(place, policies, entries):
    """A term of Canvas batches, each with the same entries."""
    text = 'format = 1\nroster = "roster.csv"\nslip_days = 2\n'
    for number, rules in enumerate(policies, 1):
        (folder := place / f"p{number}").mkdir()
        Class(folder, "canvas", [(each, 80) for each in entries])
        (folder / "policy.toml").write_text(f"format = 1\n{SLIP.format(number)}{rules}")
        text += f'[assignments.p{number}]\nbatch = "p{number}/batch"\nweight = 1\n'
        text += f'policy = "p{number}/policy.toml"\n'
    (place / "roster.csv").write_text(ROSTER)
    return text


def test_where_the_lms_says_only_late_the_policy_gives_the_days(tmp_path):
    policies = [
        "late.flat_percent = 20\nstudents.a.days_late = 3\nstudents.c.days_late = 2",
        "late.flat_percent = 20\nstudents.a.days_late = 1\nstudents.b.days_late = 1",
    ]
    entries = [entry(str(n), "", who, late=True) for n, who in enumerate("abc", 1)]
    rows, said = term(tmp_path, flagged(tmp_path, policies, entries))
    shown = [
        [row["p1 (of 100)"], row["p2 (of 100)"], row["slip days left"]] for row in rows.values()
    ]
    assert shown == [["60", "80", "1"], ["", "", ""], ["80", "60", "0"]]
    assert "Give their days_late" in said and "depend on an earlier grade" in said


def test_a_team_spends_as_many_days_as_each_member_has(tmp_path):
    people = [Person(ids=["a"]), Person(ids=["b"])]
    team = entry("7", "Team", is_team=True, people=people, late=True)
    text = flagged(tmp_path, [PER_DAY + "students.Team.days_late = 2"], [team])
    rows, _ = term(tmp_path, text + "[students.b]\nslip_days = 1")
    assert [(rows[id]["total"], rows[id]["slip days left"]) for id in "ab"] == [
        ("70", "1"),
        ("70", "0"),
    ]


def test_a_batch_and_a_score_from_before_terms_still_count(tmp_path):
    batch = BatchFolder(SAMPLES / "batch-format-1")
    text = f"format = 1\nroster = '{batch.given('roster.csv')}'\nmissing = 'zero'\n"
    rows, _ = term(tmp_path, f"{text}[assignments.old]\nbatch = '{batch.path}'\nweight = 1")
    assert [row["total"] for row in rows.values()] == ["100", "40", "", "0"]


def test_a_score_is_final_and_one_before_the_penalty_is_not(tmp_path):
    batch = Class(tmp_path, "canvas", [(entry(id, late=True), 10) for id in "12"])
    rules = "late.flat_percent = 20\nstudents.1.score = 90\nstudents.2.score_before_penalty = 90"
    assert batch.scores(policy=rules) == {"1": "90", "2": "70"}
    assert "To take off the 20% for late work, give score_before_penalty" in batch.said


@pytest.mark.parametrize(
    ("old", "new", "complaint"),
    [
        ("drop_lowest", "drop", "groups.labs: .*`drop`. The keys here are: weight, drop_lowest"),
        ("drop_lowest = 1", "drop_lowest = 2", "groups.labs.drop_lowest .* at most 1"),
        (
            "weight = 60",
            'weight = "60%"',
            'groups.labs.weight is "60%". Write a number with no unit',
        ),
        (", weight = 40", "", "assignments.project: Give it either a weight or a group"),
        ("groups.labs", "groups.lab", r"assignments.lab2.group: Add \[groups.labs\]"),
        ('batch = "lab2"', 'batch = "lab3"', "assignments.lab2.batch: .* is not a batch"),
        ('batch = "lab2"', 'batch = "./lab1"', "assignments.lab2.batch is that of lab1 too"),
        ('"project.toml"', '"none.toml"', "assignments.project.policy: Cannot read"),
        ('["lab1"]', '["lab"]', "students.c.excused has 'lab'. Choose from: project"),
        ("students.c", "students.z", "students.z is not on the roster"),
        ("slip_days = 3", "slip_days = 1.5", "slip_days.* a whole number"),
        ('unmeasured = "scale"', "", "assignments.lab1: 1 student has .* set unmeasured ="),
        ('"roster.csv"', '"none.csv"', "roster: Cannot read"),
    ],
)
def test_a_bad_setting_is_refused_with_its_key_and_the_fix(graded, old, new, complaint):
    with pytest.raises(UsageError, match=complaint):
        term(graded, TERM.replace(old, new))


@pytest.mark.parametrize("name", ["roster.csv", "term.toml", "project.toml", "lab1/points.csv"])
def test_no_input_is_overwritten(graded, name):
    with pytest.raises(UsageError, match="Write to another file"):
        term(graded, output=graded / name)

"""Rows that sum up the class are nobody's."""

import pytest

from gradebooks import Class, entry
from grader.batch.gradebook import students
from grader.model.errors import UsageError

# The header, the students with a place for the first one's grade, and a row for a label and a sum.
SHEETS = {
    "moodle": (
        "Identifier,Full name,Status,Grade,Maximum Grade,Last modified (grade)\n",
        "Participant 11,First One,Submitted,{},50.00,-\nParticipant 12,Second Two,,,50.00,-\n",
        "{},,,0,100.00,\n",
    ),
    "canvas": (
        "Student,ID,Section,Timing (7)\n    Points Possible,,,50.00\n",
        "First One,11,A,{}\nSecond Two,12,A,\n",
        "{},23,,0\n",
    ),
    "blackboard": (
        "Last Name,First Name,Username,Timing [Total Pts: 50 Score] |7\n",
        "One,First,11,{}\nTwo,Second,12,\n",
        "{},,,0\n",
    ),
    "brightspace": (
        "OrgDefinedId,Name,Timing Points Grade <Numeric MaxPoints:50>,End-of-Line Indicator\n",
        "#11,First One,{},#\n#12,Second Two,,#\n",
        "{},,0,\n",
    ),
}


@pytest.mark.parametrize("is_on_top", [False, True])
@pytest.mark.parametrize("label", ["Total", "Class average:", "Total 2", "Итого", "合计"])
@pytest.mark.parametrize("lms", SHEETS)
def test_a_totals_row_gets_no_grade_and_hides_no_maximum(tmp_path, lms, label, is_on_top):
    header, rows, total = SHEETS[lms]

    def sheet(grade):
        parts = [rows.format(grade), total.format(label)]
        return (header + "".join(parts[:: -1 if is_on_top else 1])).encode()

    batch = Class(tmp_path, lms, [(entry("11", "First One"), 100)])
    assert batch.export(lms, sheet("")) == sheet("50.00")
    assert "1 handed in nothing" in batch.said and "sums up the class" in batch.said


def names(tmp_path, roster):
    (tmp_path / "roster.csv").write_text(roster)
    return [each.name or each.ids[0].value for each in students.read(tmp_path / "roster.csv")[1]]


@pytest.mark.parametrize(
    "rows",
    [
        *("Total,,", ",Total,", "2,TOTAL,", "Total: 2 students,,", ",,9", "Sum,,9"),
        *("Mean,,4.5\nMax,,5\nMin,,4", "Yhteensä,,9", ",Keskiarvo,4.5"),
    ],
)
def test_a_totals_row_is_not_on_the_roster(tmp_path, rows):
    assert names(tmp_path, f"ID,Name,Year\n1,A,4\n2,B,5\n{rows}\n") == ["A", "B"]


@pytest.mark.parametrize(
    ("roster", "last"),
    [
        ("ID,Name\n1,A\n2,Max\n", "Max"),
        ("ID,Name\n1,A\n2,Min Sum\n", "Min Sum"),
        ("Username\nuser1\nmax\n", "max"),
        ("ID,Name,Year\n1,A,4\n2,B,4\n,Late Comer,4\n", "Late Comer"),
        ("ID,Name\n1,A\n2,B\n3,\n", "3"),
        ("Name,Email\nA,a@example.edu\nCount,count@example.edu\n", "Count"),
    ],
)
def test_a_student_is_not_taken_for_a_total(tmp_path, roster, last):
    assert names(tmp_path, roster)[-1] == last


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [(",,,50.00", ",,,20.00", "lines 2 and 3 differ"), ("50.00", "", "states no maximum")],
)
def test_moodles_maximum_is_never_guessed(tmp_path, old, new, cause):
    header, rows, _ = SHEETS["moodle"]
    batch = Class(tmp_path, "moodle", [(entry("11", "First One"), 100)])
    with pytest.raises(UsageError, match=cause):
        batch.export("moodle", header + rows.format("").replace(old, new))

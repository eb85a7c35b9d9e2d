"""Feedback reaches only its owner. Each LMS's rule for reading a name is spelt out here."""

import zipfile

import pytest

from gradebooks import Class, entry
from lms_exports import CODE, as_zip, read

WORKSHEET = """\
Identifier,Full name,Group,Status,Grade,Maximum Grade,Last modified (grade)
Participant 11,First One,{0},Submitted,,100,-
Participant 12,Second Two,{0},Submitted,,100,-
Participant 13,Third Three,{1},Submitted,,100,-
"""
GRADEBOOK = "Student,ID,Section,Timing (7)\nFirst One,1001,A,\nSecond Two,1002,A,\n"


def downloaded(place, names, roster=None):
    found = read(as_zip(place, dict.fromkeys(names, CODE)))
    for each in found.entries.values():
        each.submission = f"hash of {each.id}"
    return Class(place, found.kind, [(each, 80) for each in found.entries.values()], roster)


def feedback(batch, lms, sheet, rules=None):
    batch.export(lms, sheet, rules, feedback=batch.place / "feedback.zip")
    with zipfile.ZipFile(batch.place / "feedback.zip") as archive:
        return {name: archive.read(name).decode() for name in archive.namelist()}


def by_moodles_number(files):
    return {name.split("_")[1]: text for name, text in files.items()}


@pytest.mark.parametrize("has_roster", [False, True])
@pytest.mark.parametrize("teams", [("Team 1", "Team 2"), ("Falcons", "Owls")])
def test_a_moodle_teams_feedback_goes_by_the_groups_id(tmp_path, teams, has_roster):
    """Each group's id is that of a participant in the other."""
    names = [f"{t}_{n}_assignsubmission_file/task.py" for t, n in zip(teams, (13, 11), strict=True)]
    sheet = WORKSHEET.format(*teams)
    files = feedback(downloaded(tmp_path, names, has_roster and sheet), "moodle", sheet)
    assert by_moodles_number(files) == {"13": "report of 13", "11": "report of 11"}
    assert len(files) == 2


def test_moodles_default_group_has_no_id_and_gets_no_feedback(tmp_path):
    names = [f"{name}_assignsubmission_file/task.py" for name in ("Team 1_5", "Default group")]
    batch = downloaded(tmp_path, names)
    files = feedback(batch, "moodle", WORKSHEET.format("Team 1", "Default group"))
    assert by_moodles_number(files) == {"5": "report of 5"}
    assert batch.left_out == ["Default group"]


def test_copies_for_each_member_go_back_by_the_members_ids(tmp_path):
    names = [f"T1-{who}_assignsubmission_file/task.py" for who in ("First One_11", "Second Two_12")]
    files = feedback(downloaded(tmp_path, names), "moodle", WORKSHEET.format("T1", "T2"))
    assert by_moodles_number(files) == {"11": "report of 11", "12": "report of 12"}


@pytest.mark.parametrize("name", ["Team 1", "First One"])
def test_work_from_elsewhere_gets_no_feedback_in_a_moodle_team_assignment(tmp_path, name):
    batch = Class(tmp_path, "git", [(entry("13", name), 80)])
    assert feedback(batch, "moodle", WORKSHEET.format("Team 1", "Team 2")) == {}
    assert "No feedback" in batch.said


@pytest.mark.parametrize("group", ["team7", "team_7", "7"])
def test_canvas_finds_the_uploader_whatever_the_group_is_called(tmp_path, group):
    roster = f"Canvas ID,Name,Group\n1001,First One,{group}\n1002,Second Two,{group}\n"
    batch = downloaded(tmp_path, [f"{group}_1001_50001_task.py"], roster)
    (name,) = feedback(batch, "canvas", GRADEBOOK)
    assert [part for part in name.split("_") if part.isdigit()][:2] == ["1001", "50001"]


def test_what_a_canvas_group_sees_holds_nothing_of_one_members(tmp_path):
    roster = "Canvas ID,Name,Group\n1001,First One,Team 7\n1002,Second Two,Team 7\n"
    batch = downloaded(tmp_path, ["team7_LATE_1001_50001_task.py"], roster)
    rules = '[students."canvas:1001"]\nscore = 33\nextra_days = 2\ncomment = "Illness"'
    files = feedback(batch, "canvas", GRADEBOOK, rules)
    assert files == {"team7_LATE_1001_50001_feedback.html": "report of 1001"}


def test_another_lms_prefix_is_not_given_to_canvas(tmp_path):
    batch = downloaded(tmp_path, ["First One_1002_assignsubmission_file/task.py"])
    assert feedback(batch, "canvas", GRADEBOOK) == {}
    assert "No feedback" in batch.said

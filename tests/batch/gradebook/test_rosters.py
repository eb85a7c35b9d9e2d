"""Rosters as people save them, and who is matched with whom."""

from datetime import datetime

import msgspec
import pytest

from gradebooks import entry
from grader.batch.gradebook.roster import with_roster
from grader.model.batch import Entry
from grader.model.errors import UsageError

ROSTER = """Student number,Name,Email
0001,"Ünal, First",user1@example.edu
0002,"Two, Second",user2@example.edu
"""


@pytest.fixture
def joined(tmp_path):
    def join(entries, roster, source=""):
        path = tmp_path / "roster.csv"
        path.write_bytes(roster.encode() if isinstance(roster, str) else roster)
        entries = with_roster(entries, path, source)
        return msgspec.json.decode(msgspec.json.encode(entries), type=list[Entry])

    return join


def ids(each):
    return [person.ids for person in each.people]


@pytest.mark.parametrize(
    "roster",
    [
        ROSTER,
        ROSTER.encode("utf-8-sig"),
        ROSTER.encode("utf-16"),
        ROSTER.encode("cp1252"),
        ROSTER.replace("\n", "\r"),
        ROSTER.replace("\n", "\r\n\r\n,,\r\n"),
        ROSTER.replace("Student number,Name,Email", " STUDENT_NUMBER ,name,E-mail"),
        "Class list, autumn\n\n" + ROSTER,
        ROSTER.replace('"', "").replace(",", ";").replace("; ", ", "),
        "sep=\t\n" + ROSTER.replace('"', "").replace(",", "\t").replace("\t ", ", "),
        ROSTER.replace("0001", '"=""0001"""'),
        ROSTER + ROSTER,
    ],
)
def test_a_roster_reads_the_same_however_it_was_saved(joined, roster):
    first, second = joined([entry("1", "1")], roster)
    assert (first.name, ids(first)) == ("Ünal, First", [["1", "0001", "user1@example.edu"]])
    assert (second.id, second.name, second.submission) == ("0002", "Two, Second", "")
    assert first.notes == second.notes == []


@pytest.mark.parametrize(
    ("roster", "cause"),
    [
        (b"PK\x03\x04...", "Save the sheet as CSV"),
        (b"", "no header row"),
        (b"0001,First One\n", "no header row"),
        (b"id,name\n", "lists no students"),
        (b"id,name\n1,One, First\n", "line 2 has 3 cells"),
        (b'id,name\n1,A\n2,"B\n3,C\n', "line 3: a quotation mark"),
        (b"id,name\n1.23457E+11,A\n", "line 2: a spreadsheet rounded"),
        ("id,name\n1,A\n".encode("utf-32"), "known encoding"),
        pytest.param(b"id\n" * 7_000_000, "over 20 MiB", id="large"),
    ],
)
def test_a_bad_roster_is_refused_with_the_cause(joined, roster, cause):
    with pytest.raises(UsageError, match=f"roster.csv.*{cause}"):
        joined([], roster)


@pytest.mark.parametrize("name", ["ünalfirst", "First Unal", "FIRST  U\u0308NAL", "Ünal, First"])
def test_a_name_matches_in_the_forms_that_systems_write(joined, name):
    assert "0001" in joined([entry("5-6", name)], ROSTER)[0].people[0].ids


def test_namesakes_are_not_matched(joined):
    one, *absent = joined([entry("5-6", "Same Name")], "id,name\n1,Same Name\n2,Same Name\n")
    assert ids(one) == [["5-6"]]
    assert "cannot be told" in one.notes[0]
    assert all("May have handed in" in each.notes[0] for each in absent)
    pair = joined([entry("5-6", "Same Name"), entry("7-6", "Same Name")], "id,name\n1,Same Name\n")
    assert [ids(each) for each in pair] == [[["5-6"]], [["7-6"]], [["1"]]]


def test_a_name_does_not_outweigh_an_id_that_works_for_the_others(joined):
    entries = [entry("user1", "First One"), entry("dropped", "Same Name")]
    found = joined(entries, "username,name\nuser1,First One\nuser2,Same Name\n")
    assert [ids(each) for each in found] == [[["user1"]], [["dropped"]], [["user2"]]]


@pytest.mark.parametrize("source", ["moodle", ""])
def test_an_lms_id_is_not_taken_for_a_student_number(joined, source):
    one, absent = joined([entry("2", "First Ünal")], ROSTER, source)
    assert "0001" in one.people[0].ids
    assert (absent.id, absent.name) == ("0002", "Two, Second")


def test_an_anonymous_lms_id_is_not_taken_for_a_student_number(joined):
    one, *absent = joined([entry("0002", "Participant")], ROSTER, "moodle")
    assert one.notes == ["Participant is not on the roster."]
    assert [each.id for each in absent] == ["0001", "0002-2"]


def test_a_bare_number_is_read_in_the_column_that_fits_the_class(joined):
    sheet = "Student,ID,SIS User ID,Section\nA,11,12,x\nB,21,11,x\nC,31,13,x\n"
    found = joined([entry("11", "11"), entry("12", "12"), entry("13", "13")], sheet, "folders")
    assert [each.name for each in found] == ["B", "A", "C"]


def test_dropped_zeros_match_only_if_one_student_fits(joined):
    roster = "student number,name\n07,A\n007,B\n08,C\n"
    found = joined([entry("7", "7"), entry("8", "8"), entry("007", "007")], roster)
    assert [each.name for each in found] == ["7", "C", "B", "A"]


def test_a_group_gives_its_members_only_to_an_entry_named_like_it(joined):
    roster = "id,name,group\n1,A,Team 7\n2,B,Team 7\n3,C,3\n4,D,3\n"
    team, alone, absent = joined([entry("1", "team7"), entry("3", "3")], roster)
    assert (team.is_team, ids(team)) == (True, [["1"], ["2"]])
    assert (alone.is_team, alone.name, absent.name) == (False, "C", "D")


def test_those_who_handed_in_nothing_get_ids_that_can_name_files(joined):
    found = joined([entry("A_B", "x")], "name\n../a/b\na b\n李 四\n---\n" + "長" * 300)
    assert [each.id for each in found] == ["A_B", "a_b-2", "a_b-3", "李_四", "長" * 50]


def test_an_lms_sheet_is_a_roster(joined):
    canvas = "Student,ID,Section\n    Points Possible,,\nA,11,x\nB,12,x\nTest Student,19,x\n"
    assert [each.id for each in joined([entry("11", "a")], canvas, "canvas")] == ["11", "12"]
    moodle = (
        "Identifier,Full name,Last modified (submission)\n"
        'Participant 7001,First One,"Tuesday, 6 October 2026, 9:05 PM"\nParticipant 7002,B,-\n'
    )
    one, absent = joined([entry("7001", "First One")], moodle, "moodle")
    assert (one.submitted_at, absent.id) == (datetime(2026, 10, 6, 21, 5), "7002")

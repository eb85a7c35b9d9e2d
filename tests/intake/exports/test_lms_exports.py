"""Each LMS's export, in the forms that it reaches us in."""

from datetime import UTC, datetime, timedelta, timezone

import pytest

from grader.intake import submission
from grader.model.batch import Person
from grader.model.errors import UsageError
from lms_exports import CODE, as_folder, as_zip, as_zipped_on_a_mac, read, zipped

UUID = "3f2b8c1e-0000-4000-8000-123456789abc"
CUTOFF = datetime(2026, 10, 6, 22, tzinfo=timezone(timedelta(hours=-7)))


@pytest.fixture(params=[as_zip, as_folder, as_zipped_on_a_mac])
def export(request, tmp_path):
    return lambda files, cutoff=None: read(request.param(tmp_path, files), cutoff)


def test_canvas(export):
    found = export(
        {
            "lastfirst_1001_50001_task.py": CODE,
            "lastfirst_1001_50002_2026_10_notes.pdf": "",
            "lastfirst_LATE_1002_50003_my_task.py": "late",
            "姓名_0103_50004_task.py": CODE,
            "7_1004_50005_task.py": CODE,
            "team_7_1005_50006_task.py": CODE,
            "LATE_anon_aB3xZ_50007_task.py": CODE,
            "lastfirst_1006_text.html": CODE,
            "lastfirst_LATE_1007_link.html": "",
            "lastfirst_1008_50008_task.rar": "",
            "lastfirst_1009_50009_report.zip": zipped({"report.pdf": ""}),
            "roster.csv": "",
        }
    )
    assert found.kind == "canvas"
    assert found.strays == ["roster.csv: it is not named as Canvas names a submission."]
    assert [(e.id, e.name, e.late) for e in found.entries.values() if e.id < "1006"] == [
        ("0103", "姓名", False),
        ("1001", "lastfirst", False),
        ("1002", "lastfirst", True),
        ("1004", "7", False),
        ("1005", "team_7", False),
    ]
    assert found.entries["aB3xZ"].late and found.entries["1007"].late
    assert found.entries["1001"].people == [Person(name="lastfirst", ids=["1001"])]
    assert found.entries["1001"].feedback_prefix == "lastfirst_1001_50001_"
    assert (found.files["1001"], found.files["1002"]) == ({"task.py": CODE}, {"my_task.py": "late"})
    for key, what in enumerate(("a text box", "a link", "task.rar", "report.zip"), 1006):
        assert f"no program or notebook in what was handed in: {what}" in found.files[str(key)]


@pytest.mark.parametrize(
    ("handed_in", "restored"),
    [
        ("task-1.py", "task.py"),
        (f"task-{UUID}.py", "task.py"),
        ("hw3-2.tar.gz", "hw3.tar.gz"),
        ("hw3.tar-2.gz", "hw3.tar.gz"),
        ("steps-3.py", "steps.py"),
        ("kernel-1.cu", "kernel.cu"),
        ("part-1.py", "part-1.py"),
        ("tile-2.cu", "tile-2.cu"),
    ],
)
def test_canvas_suffixes_go_where_the_plain_name_is_asked_for(tmp_path, handed_in, restored):
    main = "import steps\ntile = open('kernel.cu'), open('tile-2.cu')\n"
    found = read(as_zip(tmp_path, {"a_1_10_main.py": main, f"a_1_11_{handed_in}": ""}))
    assert set(found.files["1"]) == {"main.py", restored}
    assert found.entries["1"].notes == [f"Took {handed_in} as {restored}."][: handed_in != restored]


def test_canvas_never_merges_two_downloads_or_two_students(tmp_path):
    mixed = {"a_1_10_task.py": "old", "a_LATE_1_11_task-1.py": "new"}
    assert "two downloads" in read(as_zip(tmp_path, mixed)).files["1"]
    dated = read(as_zip(tmp_path, {f"user{n}_2026_10_task.py": CODE for n in (1, 2)}))
    assert (dated.kind, len(dated.entries)) == ("folders", 2)


def test_one_files_name_does_not_change_the_kind(tmp_path):
    names = ["a_1_10_my_7_assignsubmission_file_task.py", "b_2_11_task.py"]
    assert read(as_zip(tmp_path, dict.fromkeys(names, CODE))).kind == "canvas"


def test_moodle(export):
    found = export(
        {
            "First Last_7001_assignsubmission_file/src/task.py": CODE,
            "First Last_7001_assignsubmission_onlinetext/onlinetext.html": "",
            "First Last_7002_assignsubmission_file_/task.py": CODE,
            "Имя Фамилия_7003_assignsubmission_file_my_task.py": CODE,
            "user4_First Last_7004_assignsubmission_file/task.py": CODE,
            ". Last_7005_assignsubmission_file/task.py": CODE,
            "First Last_7006_assignsubmission_onlinetext/onlinetext.html": CODE,
        }
    )
    assert (found.kind, found.strays) == ("moodle", [])
    assert "a text box" in found.files.pop("7006")
    names = ["src/task.py", "task.py", "my_task.py", "task.py", "task.py"]
    assert found.files == {str(key): {name: CODE} for key, name in enumerate(names, 7001)}
    assert found.entries["7003"].name == "Имя Фамилия"
    assert found.entries["7004"].people == [Person(name="First Last", ids=["7004", "user4"])]
    assert found.entries["7004"].feedback_prefix == "First Last_7004_assignsubmission_file/"


@pytest.mark.parametrize(
    ("names", "are_teams"),
    [
        (["Team 7_88", "Rockets_89"], True),
        (["Team-A_88", "Team-B_89"], True),
        (["Rockets_88", "Standardgruppe"], True),
        (["Team 7-First Last_7001", "Team 7-Second Last_7002"], False),
        (["Participant_7001", "Participant_7002"], False),
    ],
)
def test_a_moodle_groups_number_is_nobodys_id(tmp_path, names, are_teams):
    found = read(as_zip(tmp_path, {f"{name}_assignsubmission_file/task.py": "" for name in names}))
    facts = [(e.is_team, not e.people, not e.feedback_prefix) for e in found.entries.values()]
    assert facts == [(are_teams,) * 3] * 2


def blackboard_attempt(user, time, files, word="attempt"):
    head = f"Task_3_{user}_{word}_2026-10-{time}"
    receipt = f"Name: First Last ({user})\r\nComments:\r\nName: Other (user9)\r\n\r\nFiles:\r\n"
    made = {}
    for name, text in files.items():
        stored = f"{head}_{name.replace(' ', '20')}"
        receipt += f"\tOriginal filename: {name}\r\n\tFilename: {stored}\r\n\r\n"
        made[stored] = text
    return made | {f"{head}.txt": receipt}


@pytest.mark.parametrize("word", ["attempt", "poging"])
def test_blackboard(export, word):
    attempts = [
        ("s_01", "05-09-00-00", {"task.py": "1", "steps.py": "1", "old.py": "1"}),
        ("s_01", "06-22-00-00", {"task.py": "2", "my steps.py": "2"}),
        ("s_01", "06-22-00-01", {"task.py": "3", "steps.py": "3"}),
        ("s_02", "07-09-00-00", {"task.py": "1"}),
        ("s_02", "08-09-00-00", {"task.py": "2"}),
        ("s_03", "05-09-00-00", {}),
    ]
    files = {k: v for made in attempts for k, v in blackboard_attempt(*made, word).items()}
    found = export(files, CUTOFF)
    assert (found.kind, found.strays) == ("blackboard", [])
    assert found.files["s_01"] == {"task.py": "2", "my steps.py": "2"}
    assert found.entries["s_01"].people == [Person(name="First Last", ids=["s_01"])]
    assert found.entries["s_01"].submitted_at == datetime(2026, 10, 6, 22)
    assert found.entries["s_01"].notes == [
        "Took the attempt of 2026-10-06 22:00:00, number 2 of 3.",
        "Left out 1 attempt from after the cutoff.",
    ]
    assert found.files["s_02"] == {"task.py": "1"}
    assert "Nothing came before the cutoff" in found.entries["s_02"].notes[1]
    assert "a text box" in found.files["s_03"]


def test_blackboard_without_receipts(tmp_path):
    names = [f"Task_3_{user}_attempt_2026-10-06-21-05-33_task.py" for user in ("user1", "user_2")]
    assert list(read(as_zip(tmp_path, dict.fromkeys(names, ""))).entries) == ["user1", "user_2"]


def test_brightspace(export):
    found = export(
        {
            "11-90 - First Last - Oct 6, 2026 1105 AM/task.py": "1",
            "11-90 - First Last - Oct 6, 2026 1105 AM/steps.py": "1",
            "11-90 - First Last - Oct 6, 2026 105 PM/task.py": "2",
            "12-90 - user2 First - Last - Oct 6, 2026 905 PM - task - Copy.py": CODE,
            "13-90 - First Last - Oct 5, 2026 905 PM/task.py": CODE,
            "13-90 - First Last - Oct 6, 2026 905 PM/plots.py": "",
            "14-90 - First Last - 6 août 2026 2105/task.py": CODE,
            "15-90 - First Last - 6 août 2026 2105/task.py": CODE,
            "15-90 - First Last - 7 août 2026 2105/task.py": CODE,
            "index.html": "",
        }
    )
    assert (found.kind, found.strays) == ("brightspace", [])
    assert (found.files["11-90"], found.files["14-90"]) == ({"task.py": "2"}, {"task.py": CODE})
    assert found.entries["11-90"].feedback_prefix == "11-90 - First Last - Oct 6, 2026 105 PM/"
    assert found.files["12-90"] == {"task - Copy.py": CODE}
    assert found.entries["12-90"].people == [Person(name="First - Last", ids=["12-90", "user2"])]
    assert "has no task.py, but the attempt of 2026-10-05" in found.entries["13-90"].notes[1]
    assert "cannot be read" in found.entries["14-90"].notes[0]
    assert "in no known order" in found.files["15-90"]


@pytest.mark.parametrize(
    ("written", "hour", "minute"),
    [
        ("Oct 6, 2026 105 PM", 13, 5),
        ("Oct 6, 2026 120 AM", 1, 20),
        ("Oct 6, 2026 1205 AM", 0, 5),
        ("October 6, 2026 1205\u202fPM", 12, 5),
        ("06 October, 2026 2105", 21, 5),
    ],
)
def test_brightspace_times(tmp_path, written, hour, minute):
    found = read(as_zip(tmp_path, {f"1-2 - First Last - {written}/task.py": ""}))
    assert found.entries["1-2"].submitted_at == datetime(2026, 10, 6, hour, minute)


GRADESCOPE = """\
---
submission_901:
  :submitters:
  - :name: First Last
    :sid: 0123
    :email: user1@example.edu
  :created_at: &1 2026-10-06 21:05:33.000000000 Z
  :results: {tests: [{name: a, score: 1}]}
  :history:
  - :created_at: 2026-10-01 21:05:33.000000000 Z
submission_902:
  :submitters:
  - {":name": !binary "5aeT5ZCN", ":sid": null, ":email": user3@example.edu}
  - {":name": Second Last, ":sid": '0002'}
  :created_at: 2026-10-06 13:05:33.000000000 -08:00
submission_903:
  :submitters: []
  :created_at: *1
submission_904:
  :submitters:
  - :email: user4@example.edu
"""


def test_gradescope(export):
    files = {f"submission_{n}/task.py": str(n) for n in (901, 902, 903, 905)}
    files["submission_metadata.yml"] = GRADESCOPE
    found = export({f"assignment_5_export/{name}": text for name, text in files.items()})
    assert (found.kind, found.strays) == ("gradescope", [])
    assert "no such folder" in found.files.pop("user4@example.edu")
    assert {key: held["task.py"] for key, held in found.files.items()} == {
        "0123": "901",
        "0002+user3@example.edu": "902",
        "submission_903": "903",
        "submission_905": "905",
    }
    one, team = found.entries["0123"], found.entries["0002+user3@example.edu"]
    assert one.people == [Person(name="First Last", ids=["0123", "user1@example.edu"])]
    assert (one.is_team, team.is_team, team.name) == (False, True, "姓名, Second Last")
    times = {entry.submitted_at for entry in (one, team, found.entries["submission_903"])}
    assert times == {datetime(2026, 10, 6, 21, 5, 33, tzinfo=UTC)}
    assert "whose" in found.entries["submission_905"].notes[0]


@pytest.mark.parametrize("text", ["", "- a", "a: [", "a: b", "a: {':submitters': [b]}", "[" * 9999])
def test_damaged_gradescope_metadata_is_named(tmp_path, text):
    with pytest.raises(UsageError, match=r"submission_metadata\.yml"):
        read(as_zip(tmp_path, {"submission_metadata.yml": text, "submission_1/task.py": ""}))


def test_what_is_read_can_be_graded(tmp_path):
    inner = zipped({"hw/inner.zip": zipped({"task (1).py": CODE})})
    files = read(as_zip(tmp_path, {"a_1_10_hw-2.zip": inner})).files["1"]
    stored = as_zip(tmp_path, {name: text.encode("latin-1") for name, text in files.items()})
    found = submission.read(stored, "task.py", function="solve")
    assert found.entry == "hw.zip/hw/inner.zip/task (1).py"

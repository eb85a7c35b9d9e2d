"""Policies and plain gradebooks."""

import csv
import time
from datetime import UTC, datetime

import pytest

from gradebooks import SAMPLES, Class, entry
from grader.batch.gradebook import policy
from grader.batch.gradebook.plain_csv import write_grades
from grader.model.batch import Person
from grader.model.errors import UsageError

DEADLINE = 'deadline = 2026-10-06 23:59:00\ntime_zone = "America/New_York"\n'
PER_DAY = DEADLINE + "grace_minutes = 15\n[late]\npercent_per_day = 10\nmax_percent = 25\n"
FLAT = "[late]\nflat_percent = 20\n"
ROSTER = "ID,Username,Email,Student number\n" + "".join(
    f"100{n},user{n},user{n}@example.edu,S000{n}\n" for n in range(1, 7)
)


def at(text):
    return datetime.fromisoformat(f"2026-{text}")


@pytest.fixture
def mixed(tmp_path):
    graded = [
        (entry("graded", late=True), 87.5),
        (entry("unmeasured"), 60, 20),
        (entry("review"), 60, 20, "noise"),
        (entry("missing", submission=""),),
        (entry("refused", submission="", refusal="Too large."),),
        (entry("fault", fault="No memory."),),
        (entry("pending"),),
    ]
    return Class(tmp_path, "folders", graded)


def test_grades_csv_has_a_row_and_a_status_for_everyone(mixed):
    write_grades(mixed.folder)
    rows = list(csv.DictReader((mixed.folder.path / "grades.csv").read_text().splitlines()))
    assert all(row["id"] == row["status"] and row["possible"] == "100" for row in rows)
    assert [row["score"] for row in rows] == ["87.5", "60", "60", "", "", "", ""]
    assert [row["unmeasured"] for row in rows[:4]] == ["0", "20", "20", ""]
    assert (rows[0]["late"], rows[4]["reason"]) == ("yes", "Too large.")


@pytest.mark.parametrize("text", ["=1+1", "+1", "-1", "@A1", " \t=1", "\uff1d1", "\n=1", "a;=1"])
def test_text_from_students_is_no_formula(tmp_path, text):
    batch = Class(tmp_path, "folders", [(entry("=A1", text, submission="", refusal=text),)])
    write_grades(batch.folder)
    for content in (batch.export(), (batch.folder.path / "grades.csv").read_bytes()):
        _, line = content.decode().splitlines()
        assert line.startswith('"\'=A1","')
        assert not any(
            cell.strip().startswith(tuple("=+-@\uff1d")) for cell in next(csv.reader([line]))
        )


@pytest.mark.parametrize(("way", "score"), [("scale", "75"), ("zero", "60"), ("award", "80")])
def test_unmeasured_settles_only_points_that_lacked_hardware(mixed, way, score):
    scores = mixed.scores(unmeasured=way)
    assert {id: s for id, s in scores.items() if s} == {"graded": "87.5", "unmeasured": score}
    assert mixed.left_out == ["review", "refused", "fault", "pending"]


def test_unmeasured_points_are_not_guessed(mixed):
    with pytest.raises(UsageError, match=r"1 student has points .* --unmeasured"):
        mixed.export()
    assert not mixed.output.exists()


def test_nothing_measured_is_not_scaled(tmp_path):
    batch = Class(tmp_path, "folders", [(entry("a"), 0, 100)])
    assert (batch.scores(unmeasured="scale"), batch.left_out) == ({"a": ""}, ["a"])


def test_overrides_are_final_and_a_zero_is_only_for_the_missing(mixed):
    overrides = "".join(
        f'[students.{id}]\nscore = 50\ncomment = "By hand"\n'
        for id in ("graded", "unmeasured", "review")
    )
    rows = mixed.rows(policy='missing = "zero"\n' + FLAT + overrides)
    assert [row["score"] for row in rows] == ["50", "50", "50", "0", "", "", ""]
    assert rows[0]["comment"] == "By hand"


@pytest.mark.parametrize(
    ("moment", "score"),
    [
        ("10-07 00:14", "80"),
        ("10-07 00:14:59", "80"),
        ("10-07 00:15", "70"),
        ("10-07 04:14Z", "80"),
        ("10-07 04:15Z", "70"),
        ("10-08 00:14", "70"),
        ("10-08 00:15", "60"),
        ("10-20 00:00", "55"),
    ],
)
def test_a_penalty_is_for_each_day_or_part_after_the_grace(tmp_path, moment, score):
    batch = Class(tmp_path, "blackboard", [(entry("a", submitted_at=at(moment)), 80)])
    assert batch.scores(policy=PER_DAY) == {"a": score}


def test_a_day_follows_the_clock_when_it_changes(tmp_path):
    batch = Class(tmp_path, "blackboard", [(entry("a", submitted_at=at("11-01 23:59")), 80)])
    assert batch.scores(policy=PER_DAY.replace("10-06", "10-31")) == {"a": "70"}


def test_a_penalty_may_be_of_the_score_and_never_goes_below_zero(tmp_path):
    batch = Class(tmp_path, "canvas", [(entry("1", late=True), 10), (entry("2", late=False), 10)])
    assert batch.scores(policy=FLAT) == {"1": "0", "2": "10"}
    assert batch.scores(policy=FLAT + 'percent_of = "score"') == {"1": "8", "2": "10"}


@pytest.mark.parametrize(
    ("fields", "rules"), [({"late": True}, FLAT), ({"submitted_at": at("10-08 12:00")}, PER_DAY)]
)
def test_an_extension_removes_the_penalty_with_no_regrading(tmp_path, fields, rules):
    batch = Class(tmp_path, "canvas", [(entry("1001", **fields), 80)], ROSTER)
    before = {path: path.read_bytes() for path in batch.folder.path.rglob("*.*")}
    assert batch.scores(policy=rules)["1001"] == "60"
    for key in ("1001", "USER1", '"user1@example.edu"', "S0001", '"canvas:1001"'):
        assert batch.scores(policy=f"{rules}[students.{key}]\nextra_days = 2")["1001"] == "80"
    assert before == {path: path.read_bytes() for path in batch.folder.path.rglob("*.*")}


@pytest.mark.parametrize(
    ("fields", "rules", "cause"),
    [
        ({"late": True}, PER_DAY, "Set flat_percent"),
        ({}, PER_DAY, "no time of submission"),
        ({"submitted_at": at("10-07 01:00")}, "deadline = 2026-10-07T03:59:00Z", "Set time_zone"),
        ({"submitted_at": at("10-07 01:00")}, DEADLINE, "not accepted"),
        ({"submitted_at": at("10-09 01:00")}, PER_DAY + "max_days = 2", "not accepted"),
    ],
)
def test_work_whose_penalty_is_unknown_or_that_is_too_late_is_listed(
    tmp_path, fields, rules, cause
):
    batch = Class(tmp_path, "canvas", [(entry("1", **fields), 80)])
    assert batch.scores(policy=rules) == {"1": ""}
    assert cause in batch.outcome.left_out[0]


def test_a_team_shares_an_extension_but_not_a_members_override(tmp_path):
    people = [Person(ids=["user1"]), Person(ids=["user2"])]
    team = entry("88", "Team 7", is_team=True, people=people, submitted_at=at("10-07 12:00"))
    batch = Class(tmp_path, "gradescope", [(team, 80)])
    rules = "[students.user1]\nextra_days = 1\nscore = 5\n"
    assert batch.scores(policy=PER_DAY + rules) == {"user1": "5", "user2": "80"}
    rules += '[students."Team 7"]\nscore = 90'
    assert batch.scores(policy=rules) == {"user1": "5", "user2": "90"}


def test_the_sample_policy_still_means_the_same(tmp_path):
    late = {"submitted_at": at("10-09 12:00")}
    graded = [(entry(id, **late), 80) for id in ("user1", "user2", "user3", "user4", "laptop")]
    batch = Class(tmp_path, "folders", graded, ROSTER)
    sample = SAMPLES / "policy-format-1.toml"
    scores = batch.scores(policy=sample.read_text().removeprefix("format = 1"))
    assert scores == {
        "user1": "70",
        "user2": "80",
        "user3": "72.5",
        "user4": "",
        "laptop": "50",
        "1006": "0",
    }
    cutoffs = [policy.load(sample).cutoff(each) for each in batch.folder.manifest().entries[:3]]
    assert cutoffs == [at(f"10-{day} 04:14:59.999999Z") for day in (14, 18, 12)]


def test_a_student_whose_work_may_be_under_another_name_gets_no_zero(tmp_path):
    batch = Class(tmp_path, "folders", [(entry("laptop"), 80)], "username\nuser1\n")
    assert batch.scores(policy='missing = "zero"') == {"laptop": "80", "user1": ""}
    assert batch.left_out == ["user1"]
    assert batch.scores(policy='missing = "zero"\nstudents.laptop.leave_out = true')["user1"] == "0"


@pytest.mark.parametrize(
    ("rules", "cutoff"), [("", None), (PER_DAY, None), (DEADLINE, at("10-07 03:59:59.999999Z"))]
)
def test_late_work_is_accepted_only_if_the_policy_prices_it(tmp_path, rules, cutoff):
    (tmp_path / "policy.toml").write_text("format = 1\n" + rules)
    assert policy.load(tmp_path / "policy.toml").cutoff(entry("a")) == cutoff


@pytest.mark.parametrize(
    ("rules", "cause"),
    [
        ("dedline = 2026-10-06", "unknown field `dedline`"),
        (FLAT + "cap = 3", "unknown field `cap`"),
        ("[students.1]\npoints = 3", "students.1: .*unknown field `points`"),
        ("[students.1]\nscore = nan", "students.1: .*score"),
        ("[students.first.last]\nscore = 1", "in quotes"),
        ('deadline = "10/06/2026"', "not a time"),
        ('time_zone = "Eastern"', "time_zone 'Eastern'"),
        ("[late]\npercent_per_day = 10", "need a deadline"),
        ("deadline = \n", "line 2"),
        ("[students.nobody]\nscore = 1", "'nobody', but nobody"),
        ('[students.user1]\nsame_as = "nobody"', "'nobody' is in neither"),
        ("[students.2]\nscore = 1", "'2' fits .* and "),
        ("[students.1]\nscore = 1\n[students.user1]\nscore = 2", "twice"),
    ],
)
def test_a_bad_policy_is_refused_with_the_cause(tmp_path, rules, cause):
    batch = Class(tmp_path, "canvas", [(entry("1", "A", "user1", "2"), 80), (entry("2"), 80)])
    with pytest.raises(UsageError, match=cause):
        batch.export(policy=rules)


def test_a_time_with_no_zone_is_local(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setenv("TZ", "Asia/Tokyo")
        time.tzset()
        texts = ("2026-10-06 21:00", "2026-10-06 08:00 -04:00")
        found = [policy.of_batch(None, policy.parse_time(text)).deadline for text in texts]
    time.tzset()
    assert found == [datetime(2026, 10, 6, 12, tzinfo=UTC)] * 2


def test_the_policy_of_the_batch_applies_unless_another_is_given(tmp_path):
    graded = Class(tmp_path, "canvas", [(entry("1", "First Last", late=True), 80)])
    graded.folder.given("").mkdir()
    graded.folder.given("policy.toml").write_text("format = 1\n[late]\nflat_percent = 20")
    graded.export()
    assert "Applied the policy that the batch was given" in graded.said
    assert ",60," in graded.output.read_text()
    graded.export(policy="[late]\nflat_percent = 5")
    assert ",75," in graded.output.read_text()


def test_an_extension_that_lets_in_later_work_waits_for_that_to_be_graded(tmp_path):
    times = {"submitted_at": datetime(2026, 10, 1), "passed_over_at": datetime(2026, 10, 8)}
    graded = Class(tmp_path, "git", [(entry(name, **times), 10) for name in "ab"])
    rows = graded.rows(policy="deadline = 2026-10-06\n[students.a]\nextra_days = 3")
    assert [row["score"] for row in rows] == ["", "10"]
    assert "accepts later work than was graded" in graded.said

"""Which attempt counts."""

import os
import shutil
import subprocess

import pytest

from terms import REPORT, Lab, attempt, rows_of

LATE = "deadline = 2026-10-06\nlate = { percent_per_day = 10, flat_percent = 20, max_days = 3 }\n"
SCORES = {
    "a": {4: 90, 5: 50, 7: 70},
    "b": {5: 60, 8: 85, 9: 88, 20: 100},
    "c": {7: 80, 8: 40},
}
FILES = {attempt(who, day): str(n) for who, own in SCORES.items() for day, n in own.items()}
COUNTED = {
    "last": {"a": "60", "b": "58", "c": "20"},
    "best": {"a": "90", "b": "65", "c": "70"},
    "last on time": {"a": "50", "b": "60", "c": "20"},
}


def rule(name):
    return f'{LATE}attempt = "{name}"'


@pytest.mark.slow
def test_each_rule_gives_the_same_whatever_was_run_before(tmp_path):
    lab = Lab(tmp_path).run({attempt("a", 4): "90"}, rule("last"))
    for name in ("last", "best", "last on time", "last"):
        assert lab.run(FILES, rule(name)).scores() == COUNTED[name], name
        if name == "best":
            assert rows_of(lab.folder.path / "grades.csv")[0]["score"] == "90"
            assert "the work of 2026-10-04 12:00: the best." in lab.feedback()["a.html"]
    for name in ("best", "last on time"):
        assert lab.scores(rule(name))["a"] == "" and "Run the batch with this --policy" in lab.said


@pytest.mark.slow
@pytest.mark.parametrize("order", [(0, 1, 2), (2, 1, 0)])
def test_the_downloads_of_canvas_add_up_in_any_order(tmp_path, order):
    downloads = [("a_1_11", "90"), ("a_1_12", "60"), ("a_LATE_1_13", "100")]
    lab = Lab(tmp_path)
    for name, score in (downloads[n] for n in order):
        lab.run({f"{name}_task.py": score})
    assert [lab.scores(rule(name))["1"] for name in ("best", "last on time")] == ["90", "60"]


def test_an_attempt_that_is_not_settled_holds_up_the_grade_only_if_it_could_be_the_best(tmp_path):
    files = {attempt("a", 4): "50", attempt("a", 8): "10", attempt("b", 4): "90"}
    lab = Lab(tmp_path).run(files | {attempt("b", 8): "10"}, rule("best"))
    shutil.rmtree(lab.folder.path / "results")
    assert lab.scores() == {"a": "", "b": "90"} and "pending" in lab.said


def test_staff_mark_the_report_of_the_best_attempt(tmp_path):
    files = {attempt("a", 3): "70", attempt("a", 4): "60", attempt("a", 4, "report.pdf"): "meant"}
    files |= {attempt("a", 5): "10", attempt("a", 5, "report.pdf"): "other"}
    lab = Lab(tmp_path, REPORT).run(files, rule("best"))
    (row,) = rows_of(lab.folder.points_file)
    assert (lab.folder.path / row["files"]).read_text() == "meant"
    lab.enter(a=15)
    assert lab.scores() == {"a": "75"}


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("git"), reason="needs git")
def test_in_a_clone_the_best_commit_counts_and_a_report_or_an_included_file_is_work(tmp_path):
    def commit(who, day, **files):
        (clone := tmp_path / "class" / who).mkdir(parents=True, exist_ok=True)
        for name, text in files.items():
            (clone / name.replace("_", ".")).write_text(text)
        dated = os.environ | {"GIT_COMMITTER_DATE": f"2026-10-{day:02}T12:00:00"}
        git = ["git", "-C", clone, "-c", "user.name=x", "-c", "user.email=x@example.edu"]
        for words in (["init"], ["add", "."], ["commit", "-m", "x"]):
            subprocess.run([*git, *words], env=dated, check=True, capture_output=True)

    for day, score in ((3, "50"), (4, "70"), (5, "60")):
        commit("a", day, task_py=score, report_pdf="x")
    for who, late in (("b", "report_pdf"), ("c", "k_tbl"), ("d", "README_md")):
        commit(who, 5, task_py="50", k_cu='#include "k.tbl"', k_tbl="1", report_pdf="x")
        commit(who, 7, **{late: "2"})
    lab = Lab(tmp_path, REPORT).run(tmp_path / "class", rule("last"))
    assert [entry.late for entry in lab.folder.manifest().entries] == [False, True, True, False]
    lab.run(tmp_path / "class", rule("best")).enter(a=1)
    assert lab.scores()["a"] == "71"

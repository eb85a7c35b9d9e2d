"""Scores that cannot be right reach no gradebook."""

import json

import msgspec
import pytest

from gradebooks import Class, entry
from grader.model.errors import UsageError
from grader.model.result import Check


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"score": 950}, "scores 950 of 100"),
        ({"score": -5}, "scores -5 of 100"),
        ({"score": 90, "unmeasured": 20}, "20 of 100 points are unmeasured"),
        ({"unmeasured": -20}, "with -20 unmeasured"),
        ({"score": 950, "possible": 1000}, "out of 1000 points"),
        ({"score": float("nan")}, "is damaged"),
        ({"score": float("inf")}, "is damaged"),
        ({"score": None}, "is damaged"),
        ({"score": 95}, "its checks add up to 40"),
    ],
)
def test_an_impossible_stored_score_is_not_exported(tmp_path, changes, cause):
    batch = Class(tmp_path, "folders", [(entry("a"), 40), (entry("b"), 100)])
    check = Check(id="all", title="All", group="results", status="failed", score=40, possible=100)
    path = batch.folder.path / "results/a.json"
    stored = json.loads(path.read_text()) | {"checks": [msgspec.to_builtins(check)]}
    path.write_text(json.dumps(stored | changes))
    assert batch.scores(unmeasured="award") == {"a": "", "b": "100"}
    assert cause in batch.outcome.left_out[0]


def test_a_policy_gives_extra_credit_but_no_impossible_score(tmp_path):
    batch = Class(tmp_path, "folders", [(entry("a"), 40)])
    assert batch.scores(policy="students.a.score = 105") == {"a": "105"}
    with pytest.raises(UsageError, match="950 of 100 points"):
        batch.export(policy="students.a.score = 950")

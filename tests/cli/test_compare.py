"""`grade compare`."""

import io
import shutil

import pytest
from msgspec.structs import replace
from rich.console import Console

from grader.cli.compare_inputs import Making, read_both
from grader.model.errors import UsageError
from grader.model.forecast import Bound, Cause
from grader.report import comparison
from reports import hostile, sample, stored
from support import ROOT, run_grade

SCRIPT = """import sys, numpy as np
from numba import cuda
@cuda.jit
def scale(x):
    x[cuda.{}.x, cuda.{}.x] *= np.float32(2)
n = int(sys.argv[1])
x = cuda.to_device(np.ones((n, n), "f4"))
for _ in range(20):
    scale[n, n](x)
print("its own output")
"""


def compared(folder, old, new):
    for name, content in (("old.json", old), ("new.json", new)):
        (folder / name).write_bytes(content if isinstance(content, bytes) else content.to_json())
    sides = read_both(folder / "old.json", folder / "new.json", Making("", [], "", None, ""))
    comparison.show(*sides, Console(file=(screen := io.StringIO()), width=100))
    return " ".join(screen.getvalue().split())


def test_it_says_what_changed_and_why(tmp_path):
    old, new = sample("result-forecast"), sample("result-forecast")
    new.checks[0].score, new.score = 0, old.score - old.checks[0].score
    (row,), (cause,) = old.forecast.profile.kernels, old.forecast.causes
    row = replace(row, kernel="padded", ms=row.ms / 4, bound=Bound.DRAM, occupancy=0.5, nbytes=2e9)
    new.forecast.profile.kernels, new.forecast.points = [row], 20
    times = {name: getattr(old.forecast, name) / 4 for name in ("ms", "low_ms", "high_ms")}
    new.forecast = replace(new.forecast, causes=[replace(cause, cause=Cause.BUS)], **times)
    text = compared(tmp_path, old, new)
    for part in (
        "in all 80 → 65 of 100 15/15 → 0/15 Multiplies small matrices",
        "about 4.0× as fast the reference",
        "speed points to expect 17 → 20 of 20",
        "Kernel multiply → padded",
        "limited by L1 and shared memory accesses → memory bandwidth",
        "occupancy 100% → 50% bytes moved 34 MB → 2 GB",
        "✓ gone Bank conflicts, timing.py:21",
        "✗ new Work across the bus",
    ):
        assert part in text
    assert "! still Bank conflicts" in compared(tmp_path, old, old)
    unnamed = replace(old, forecast=replace(old.forecast, causes=[]))  # as beside a slower kernel
    assert "! still Bank conflicts" in compared(tmp_path, unnamed, old)


def test_a_wrong_answer_has_points_to_compare_but_no_speed(tmp_path):
    wrong = replace(sample("result-interval"), forecast=None)
    text = compared(tmp_path, wrong, sample("result-forecast"))
    assert f"{wrong.score:g} → 80 of 100" in text and "Forecast for" not in text
    assert f"It has no forecast. Mend its {wrong.findings[0].code} first." in text


def test_students_text_is_not_obeyed(tmp_path):
    text = compared(tmp_path, hostile("\x1b]0;x\x07[/bold]"), hostile("\x1b]0;x\x07[/bold]"))
    assert "[/bold]" in text and "\x1b" not in text


@pytest.mark.parametrize(
    ("old", "message"),
    [
        (stored("result-format-1"), "no forecast, since an earlier version of grade wrote it"),
        (stored("run-format-1"), "Run that script again"),
        (stored("result-forecast").replace(b'"h100"', b'"t4"'), "again with --card t4"),
        (stored("result-forecast").replace(b'"assignment3"', b'"other"'), "a grading of other"),
        (stored("run-format-1").replace(b"{", b'{"forecast": null,', 1), "is a run of a script"),
        (b'{"format": 2, "script": "a.py"}', "does not know its format"),
        (b'{"format": 1, "script": "a.py"}', "missing required field"),
        (b"{}", "names no assignment and no script"),
        (b"[]", "is not a result"),
        (b"\xff", "is not a result"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_cannot_be_compared_is_refused(tmp_path, old, message):
    with pytest.raises(UsageError, match=message):
        compared(tmp_path, old, stored("result-forecast"))


def test_a_folder_needs_a_result_or_an_assignment(tmp_path):
    for old, message in ((tmp_path, "holds no result.json"), (tmp_path / "no", "does not exist")):
        with pytest.raises(UsageError, match=f"{message}.*--assignment NAME"):
            read_both(old, tmp_path, Making("", [], "", None, ""))


@pytest.mark.slow
def test_a_script_is_run_for_the_card_of_the_stored_result(tmp_path):
    (tmp_path / "a.py").write_text(SCRIPT.format("threadIdx", "blockIdx"))
    (tmp_path / "b.py").write_text(SCRIPT.format("blockIdx", "threadIdx"))
    run_grade("run", "a.py", "512", "--card=t4", "--out=before", cwd=tmp_path)
    finished = run_grade("compare", "before", "b.py", "--", "512", cwd=tmp_path)
    text = " ".join(finished.stdout.split())
    assert finished.returncode == 0 and "T4" in text and "its own output" not in text
    assert "× as fast" in text and "✓ gone Uncoalesced access, a.py:5" in text


@pytest.mark.slow
def test_a_submission_is_graded(tmp_path):
    shutil.copy(ROOT / "tests" / "samples" / "result-forecast.json", tmp_path / "result.json")
    reference = ROOT / "reference" / "assignment3" / "numba"
    finished = run_grade("compare", tmp_path, reference, "--assignment", "assignment3")
    text = " ".join(finished.stdout.split())
    assert "17 → 20 of 20" in text and "✓ gone Bank conflicts" in text, finished.stderr

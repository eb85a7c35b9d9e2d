"""What is gathered for a report."""

import msgspec
import numpy as np
import pytest

from grader.checks.evidence import excerpts, pictures, timeline
from grader.model.evidence import NO_NUMBER, TOP_SHADE
from grader.model.finding import Location
from grader.model.trace import Copy, Launch, Reading, Record, Trace
from support import ROOT, edited_reference, errors, graded, write_course

VALIDATE = excerpts.Listing({"a.py": "one\ntwo\n"}).validate


def launch(ms, line=1, **options):
    place = {"where": Location("a.py", line), "start_ms": ms, "end_ms": ms + 1} | options
    return Launch(name="k", grid=(1, 1, 1), block=(1, 1, 1), **place)


@pytest.mark.parametrize("shape", [(1_100_003,), (1030, 1030), (2100, 3), (5, 70, 70)])
@pytest.mark.parametrize(
    ("excess", "digit"), [(1.5, "1"), (1e9, "2"), (np.inf, "3"), (np.nan, "3")]
)
def test_one_wrong_cell_shows_on_the_map(shape, excess, digit):
    cells = np.ones(shape, np.float32)
    cells.flat[-1] = excess
    shown = pictures.error_map("f()", cells)
    patches = "".join(shown.rows)
    assert (shown.wrong, patches.lstrip("0")) == (1, digit) and len(patches) <= 64 * 64


def test_both_fields_are_on_the_expected_ones_scale():
    figures = pictures.Figures()
    expected = np.array([[0.0, 1], [2, 4]])
    for actual in (None, expected[0], expected.astype(complex), [[np.nan, -9], [2, 1e300]]):
        figures.field("", np.array(actual), expected)
    (field,) = map(pictures.field, figures.offers)
    assert list(field.actual) == [NO_NUMBER, 0, TOP_SHADE / 2, TOP_SHADE]
    assert list(field.expected) == [0, 64, TOP_SHADE / 2, TOP_SHADE]


def test_a_huge_source_keeps_the_lines_that_matter():
    listing = excerpts.Listing({"a.py": ("x" * 5000 + "\n") * 2000, "b.py": "\x1b\n", "c.py": "-"})
    entry, other = listing.excerpts("a.py", [Location("a.py", 1900)], [Location("b.py", 1)])
    assert {1, 1896, 1900, 1904} <= set(entry.lines) and entry.length == 2000
    assert other.lines == {1: "\\x1b"}
    assert len(msgspec.json.encode(entry)) < 40_000


def test_a_long_trace_is_folded_and_cut():
    alike = timeline.timeline("f()", Trace([launch(ms) for ms in range(20_000)]), VALIDATE)
    assert len(alike.spans) == 1 and alike.spans[0].count + alike.omitted == 20_000
    unlike = timeline.timeline("f()", Trace([launch(n, 1 + n % 2) for n in range(100)]), VALIDATE)
    assert (len(unlike.spans), unlike.omitted) == (timeline.MAX_SPANS, 100 - timeline.MAX_SPANS)


def test_repeats_are_not_folded_across_the_end_of_an_interval():
    records = [Record(start_ms=ms, end_ms=ms) for ms in (1, 3)]
    reading = Reading(first=1, second=4, covers=[2, 3])
    trace = Trace([launch(0), records[0], launch(1), launch(2), records[1], reading])
    shown = timeline.timeline("f()", trace, VALIDATE)
    assert [span.count for span in shown.spans] == [1, 2]
    assert [interval.holds for interval in shown.intervals] == [{"kernel": 2}]


def test_what_a_worker_makes_up_is_left_out():
    operations = [
        launch(0, where=Location("/etc/hostname", 1)),
        launch(1, line=3, stream=10**30),
        launch(float("inf")),
        Copy(direction="h2d", nbytes=10**400),
        Reading(first=-1, second=99, covers=[99]),
    ]
    shown = timeline.timeline("f()", Trace(operations), VALIDATE)
    assert [(span.where, span.stream) for span in shown.spans] == [(None, 0), (None, 1)]
    assert shown.intervals == []


@pytest.mark.slow
def test_the_timeline_shows_the_wrong_interval_and_repeats_with_the_seed():
    example = ROOT / "examples/assignment3/copies_in_kernel_time"
    result, again = (graded("assignment3", example, "-k", "kernel_time") for _ in range(2))
    evidence = result["evidence"]
    assert evidence == again["evidence"] and "gaps" not in evidence
    (held,) = [i["holds"] for i in evidence["timeline"]["intervals"] if "kernel" in i["holds"]]
    assert "h2d" in held
    (cause,), (source,) = errors(result), evidence["sources"]
    assert source["lines"][str(cause["line"])].strip() == cause["source"]
    assert all(str(cost["where"][1]) in source["lines"] for cost in evidence["costs"])


@pytest.mark.slow
def test_opencl_timestamps_become_intervals():
    result = graded("assignment3", ROOT / "reference/assignment3/opencl", "-k", "second_call")
    kinds = [list(each["holds"]) for each in result["evidence"]["timeline"]["intervals"]]
    assert {tuple(held) for held in kinds} == {("h2d",), ("kernel",), ("d2h",)}


@pytest.mark.slow
def test_a_wrong_field_is_drawn_beside_the_expected_one(tmp_path):
    edits = [("0 < j < n - 1", "0 < j < min(n - 1, 32)")]
    result = graded("assignment4", edited_reference("assignment4", tmp_path, edits), "-k", "steps")
    field, shown = result["evidence"]["field"], result["evidence"]["error_map"]
    assert field["actual"] != field["expected"]
    wrong = {x for row in shown["rows"] for x, digit in enumerate(row) if digit != "0"}
    assert wrong == set(range(32, 36))


@pytest.mark.slow
def test_a_figure_that_cannot_be_drawn_costs_no_point(tmp_path):
    checks = (
        "import numpy as np\n"
        "@check('Runs', points=5)\n"
        "def test_runs(submission, figures):\n"
        "    figures.field('Words', submission.solve().value, np.full((2, 2), 'word'))\n"
    )
    course = write_course(tmp_path / "course", checks)
    (tmp_path / "task.py").write_text("import numpy\ndef solve(): return numpy.eye(2)\n")
    result = graded("task", tmp_path / "task.py", "--course", course)
    assert result["score"] == 5 and result["evidence"]["gaps"][0].startswith("The field: ")
    assert result["evidence"]["sources"][0]["name"] == "task.py"

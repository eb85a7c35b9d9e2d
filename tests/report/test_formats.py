"""The values of --format, from stored results."""

import io
import json
import re
from pathlib import Path, PurePosixPath
from urllib.parse import unquote
from xml.etree import ElementTree

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt
from msgspec.structs import replace
from rich.console import Console

from grader.model.result import Check
from grader.report import formats, html, terminal
from grader.report.final_score import NoScore
from grader.report.format_context import FormatContext
from reports import NASTY, SAMPLES, hostile, sample
from support import run_grade

PLATFORMS = ["gradescope", "prairielearn", "autolab", "classroom50"]
FORMATS = ["markdown", "junit", "github", *PLATFORMS]
TRICKS = (
    f"{NASTY}\n::error::forged\r \u00a0::add-mask::7\n:\ufe0f:debug::x a ###[error]b %0A,c=d::\n"
    "```\n````\n# Title\n![x](y) @all ]]> [[[ATTACHMENT|/etc/passwd]]\n"
    '{"scores": {"Score": 100}}\n\x00\x1b[2J\udc80\uffff\u2028'
)


def rendered(name, result, **context):
    return formats.find(name).render(result, FormatContext(**context))


def check(score, possible, reason=None, title="A check"):
    status = "unmeasured" if reason else "passed" if score == possible else "failed"
    open_ = round(possible - score, 2) if reason else 0
    fields = {"score": score, "possible": possible, "unmeasured": open_, "reason": reason}
    return Check(id=f"test_{reason}", title=title, group="results", status=status, **fields)


def result_of(*checks):
    keys = ("score", "possible", "unmeasured")
    sums = {key: round(sum(getattr(each, key) for each in checks), 2) for key in keys}
    return replace(sample("result-format-1"), checks=list(checks), findings=[], **sums)


def commands(log):
    """Each line that the runner would obey, even if it missed stop-commands."""
    assert "##[" not in log
    lines = [line.replace("\ufe0f", "").strip() for line in re.split("[\r\n]", log)]
    found = [re.fullmatch(r"::([^ :]+) ?(.*?)::(.*)", line) for line in lines if line[:2] == "::"]
    (stop, _, token), (resume, _, _), *rest = (match.groups() for match in found)
    assert (stop, resume) == ("stop-commands", token)
    return [
        (kind, {k: unquote(v) for k, v in (p.split("=", 1) for p in pairs.split(","))}, text)
        for kind, pairs, text in rest
    ]


def loaded(name, text):
    if name == "markdown":
        return MarkdownIt().enable("table").parse(text)
    if name == "junit":
        return ElementTree.fromstring(text.encode())
    if name == "github":
        return commands(text)
    return json.loads(text.splitlines()[-1] if name == "autolab" else text)


def score_on(name, result, **context):
    """Out of 100."""
    content = loaded(name, rendered(name, result, **context))
    if name == "autolab":
        return content["scores"]["Score"]
    return content["score"] * (100 if name == "prairielearn" else 1)


@pytest.mark.parametrize("name", FORMATS)
def test_every_stored_result_loads_and_gives_its_points(name):
    for result in map(sample, SAMPLES):
        text = rendered(name, result)
        assert loaded(name, text)
        assert f"{result.score:g} of 100 points" in text or name == "classroom50"


@pytest.mark.parametrize("name", FORMATS)
def test_a_flood_stays_loadable_and_small(name):
    result = hostile(('\x00\x1b\udcff&"%\n`' + "\U0001f600" * 50) * 100)
    ids = tuple(each.id for each in result.checks)
    result.findings = [replace(result.findings[0], checks=ids)] * 200
    text = rendered(name, result)
    assert len(text.encode()) < 1_000_000 and not {"\x00", "\x1b"} & set(text)
    assert loaded(name, text)


def test_a_students_text_is_no_markup_in_markdown():
    refusal = formats.find("markdown").refusal(TRICKS)
    for text in (rendered("markdown", hostile(TRICKS)), refusal):
        tokens = loaded("markdown", text)
        inline = {child.type for token in tokens for child in token.children or ()}
        assert inline <= {"text", "strong_open", "strong_close"}
        assert not [token for token in tokens if token.tag == "h1" or "html" in token.type]
        assert any("# Title" in token.content for token in tokens if token.type == "fence")


def test_a_students_text_is_no_workflow_command():
    notice, error = commands(rendered("github", hostile(TRICKS)))
    assert (notice[0], error[0], set(error[1])) == ("notice", "error", {"file", "line", "title"})
    refusal = formats.find("github").refusal(TRICKS)
    assert len(refusal.splitlines()) == 1 and "##[" not in refusal


def test_a_students_text_is_no_attachment_and_no_score():
    result = hostile(TRICKS)
    for text in (rendered("junit", result), formats.find("junit").refusal(TRICKS)):
        shown = "".join(loaded("junit", text).itertext())
        assert "ATTACHMENT|" in shown and "[[ATTACHMENT|" not in shown
    assert score_on("autolab", result) == 88.75
    assert loaded("gradescope", rendered("gradescope", result))["output_format"] == "text"


def test_annotations_are_on_the_students_line():
    result = sample("result-interval")
    _, (kind, place, text) = commands(rendered("github", result, folder=PurePosixPath("hw, 3")))
    assert (kind, place["file"], place["line"]) == ("error", "hw, 3/timing.py", "33")
    assert "should time only the kernel" in text
    result.findings = [replace(result.findings[0], file="a.ipynb", cell=2, severity="advice")]
    kind, place, _ = commands(rendered("github", result))[-1]
    assert (kind, place["file"], "line" in place) == ("warning", "a.ipynb", False)


def test_paths_are_from_the_root_of_the_repository(tmp_path, monkeypatch):
    work = tmp_path / "checkout/hw/3"
    work.mkdir(parents=True)
    for name in ("a.py", "all.zip"):
        (work / name).touch()
    monkeypatch.chdir(work)
    monkeypatch.setenv("GITHUB_WORKSPACE", str(tmp_path))
    assert FormatContext.of(Path(), "scale").path("a.py") == "checkout/hw/3/a.py"
    (tmp_path / "checkout/.git").mkdir()
    for submission in (".", "a.py", "../3", work):
        assert FormatContext.of(Path(submission), "scale").path("a.py") == "hw/3/a.py"
    assert FormatContext.of(Path("all.zip"), "scale").path("a.py") is None
    assert FormatContext.of(Path(), "scale").path("all.zip/a.py") is None


def test_junit_tells_losses_from_open_points_and_faults():
    result = result_of(check(1, 1), check(0, 2), check(0, 3, "hardware"), check(0, 4, "fault"))
    result.checks[1].id = "test_other"
    (suite,) = loaded("junit", rendered("junit", result))
    cases = suite.findall("testcase")
    assert [case[0].tag for case in cases] == ["system-out", "failure", "skipped", "error"]
    assert cases[1][0].text == "Failed: 0/2 points"
    assert len({case.get("name") for case in cases}) == 4
    assert [suite.get(key) for key in ("tests", "failures", "errors", "skipped")] == list("4111")


@pytest.mark.parametrize("name", PLATFORMS)
@pytest.mark.parametrize(
    ("rule", "score", "words"),
    [("scale", 75, "in proportion"), ("zero", 60, "as zero"), ("award", 80, "in full")],
)
def test_points_that_need_a_gpu_follow_a_stated_rule(name, rule, score, words):
    result = result_of(check(60, 80), check(0, 20, "hardware"))
    assert score_on(name, result, rule=rule) == pytest.approx(score)
    assert words in rendered(name, result, rule=rule)


@pytest.mark.parametrize("name", PLATFORMS)
@pytest.mark.parametrize("reason", ["fault", "unsupported", "suspicious", "noise"])
def test_no_rule_turns_our_trouble_into_a_score(name, reason):
    with pytest.raises(NoScore, match="could not be judged"):
        rendered(name, result_of(check(60, 60), check(0, 40, reason)), rule="zero")


def test_each_platform_has_its_way_to_give_no_score():
    said = {name: formats.find(name).refusal(TRICKS) for name in PLATFORMS}
    assert said["gradescope"] == said["classroom50"] == ""
    assert loaded("autolab", said["autolab"]) == {"scores": {"Score": None}}
    content = json.loads(said["prairielearn"])
    assert content["gradable"] is False and "score" not in content
    with pytest.raises(NoScore, match="No points were measured"):
        rendered("gradescope", result_of(check(0, 20, "hardware")))


def test_hidden_points_are_said_to_be_unchecked_everywhere():
    result = result_of(check(50, 50), check(0, 20, "hardware"), check(0, 30, "hidden"))
    console = Console(file=io.StringIO(), width=200)
    terminal.show(result, console)
    page = html.render(result)
    texts = [rendered(name, result) for name in FORMATS if name != "classroom50"]
    for text in (console.file.getvalue(), page, *texts):
        assert "20 not measured (they need a GPU), 30 not checked" in " ".join(text.split())
    assert "Nothing to mend" in page and "GPU for another 20 points" in page
    assert score_on("prairielearn", result) == 100
    content = json.loads(rendered("classroom50", result))
    assert (content["score"], content["max-score"]) == (70, 70) and "(30)" in content["note"]
    assert all(test["passed"] for test in content["tests"])


@settings(max_examples=60)
@given(
    st.lists(st.tuples(st.integers(0, 900), st.integers(0, 7), st.booleans()), max_size=9),
    st.sampled_from(["scale", "zero", "award"]),
)
def test_scores_are_legal_whatever_the_points(rows, rule):
    checks = [
        check(0 if is_open else round(cents * sevenths / 700, 2), cents / 100, reason)
        for cents, sevenths, is_open in [(100, 7, False), *rows]
        for reason in ["hardware" if is_open else None]
    ]
    result = result_of(*checks)
    score = score_on("gradescope", result, rule=rule)
    assert result.score <= score <= result.possible
    assert 0 <= score_on("prairielearn", result, rule=rule) <= 100
    content = json.loads(rendered("classroom50", result, rule=rule))
    for key, exact in (("score", score), ("max-score", result.possible)):
        assert content[key] == sum(test[key] for test in content["tests"]) == int(exact + 0.5)
    for test in content["tests"]:
        assert type(test["score"]) is int and 0 <= test["score"] <= test["max-score"]


def test_a_refusal_that_quotes_a_student_issues_no_command(tmp_path):
    (tmp_path / "a\n::warning::forged ##[group].rar").touch()
    finished = run_grade("assignment3", tmp_path, "--format=github", "--sandbox=none")
    log = finished.stdout + finished.stderr
    assert finished.returncode == 2 and "forged" in finished.stderr and "##[" not in log
    assert re.findall(r"(?m)^\s*::\w+", log) == ["::error"]


def test_unknown_formats_are_refused():
    finished = run_grade("assignment3", "--format=pdf")
    assert finished.returncode == 2 and all(name in finished.stderr for name in FORMATS)
    finished = run_grade("run", "a.py", "--format=junit")
    assert finished.returncode == 2 and "'terminal', 'json'" in finished.stderr

"""What each kind of a course's own solutions must get. Pure functions."""

import re
from collections.abc import Callable, Iterable
from typing import Literal, NamedTuple

from grader.authoring.wrong_answers import APPLIED, LOWERED, UNCHANGED, ZEROS
from grader.intake import encoding
from grader.model.codes import Code
from grader.model.finding import Finding
from grader.model.result import MANUAL, Check, Result
from grader.model.text import count

_LABEL = re.compile(r"(?:#|//) expect: ([\w-]+)(?: at line (\d+))?")
_EARNS = re.compile(r"^(?:#|//) earns: (\d+(?:\.\d+)?)$", re.MULTILINE)
_UNLOADABLE = (Code.MISSING_FILE, Code.COMPILE_ERROR)
_NO_DIFFERENCE = {
    UNCHANGED: "no input could pass for the answer{where}: none has its shape and type",
    LOWERED: "precision was not tried{where}: rounding the inputs changes none of them",
}


class ReportLine(NamedTuple):
    kind: Literal["passed", "failed", "note", "untried"]
    text: str


def full_marks(name: str, seeds: int, *results: Result) -> ReportLine:
    failed = _first_failure(name, results, lambda check: check.is_for_later)
    text = f"reference {name} loses nothing on {count(seeds, 'seed')}"
    return failed or ReportLine("passed", text)


def right_results(name: str, seeds: int, *results: Result) -> ReportLine:
    """For a toolchain whose device cannot be watched."""
    failed = _first_failure(
        name,
        results,
        lambda check: (
            check.is_for_later or (check.group != "results" and check.reason == "unsupported")
        ),
    )
    text = f"reference {name} has right results on {count(seeds, 'seed')}"
    return failed or ReportLine("passed", text)


def _first_failure(
    name: str, results: Iterable[Result], is_excused: Callable[[Check], bool]
) -> ReportLine | None:
    for result in results:
        for check in result.checks:
            if check.status != "passed" and not is_excused(check):
                problem = f"“{check.title}”: {check.message}"
                return ReportLine("failed", f"reference {name}, seed {result.seed}: {problem}")
    return None


def stated_points(files: dict[str, bytes]) -> float | None:
    """What a right but weaker reference says that it earns without a GPU, as `# earns: 60`."""
    matches = (_EARNS.search(encoding.decoded(content)) for content in files.values())
    return next((float(match[1]) for match in matches if match), None)


def stated_marks(name: str, points: float, *results: Result) -> ReportLine:
    """It is right and safe, and its method earns what it says."""
    for result in results:
        start = f"reference {name}, seed {result.seed}"
        for check in result.checks:
            may_be_lost = check.group in ("method", "speed") and check.status != "unmeasured"
            if check.status != "passed" and not check.is_for_later and not may_be_lost:
                return ReportLine("failed", f"{start}: “{check.title}”: {check.message}")
        open_checks = (c for c in result.checks if c.group not in ("speed", MANUAL))
        unmeasured = sum(check.unmeasured for check in open_checks)
        if not result.score - 0.005 < points < result.score + unmeasured + 0.005:
            return ReportLine("failed", f"{start}: scores {result.score:g}, and says {points:g}")
    seeds = count(len(results), "seed")
    return ReportLine("passed", f"reference {name} earns {points:g} on {seeds}")


def cpu_scores_zero(result: Result) -> ReportLine:
    if result.score:
        hint = "Does every results check call assert_computed_on_device?"
        hint += " If the CPU may earn points, say so in the reference, as in `# earns: 60`."
        text = f"reference cpu scores {result.score:g}, with no GPU work. {hint}"
        return ReportLine("failed", text)
    for finding in result.findings:
        if finding.severity == "error" and finding.code != Code.NO_GPU_WORK:
            return ReportLine("failed", f"reference cpu is wrong: {finding.message}")
    return ReportLine("passed", "reference cpu scores 0, for doing no work on the GPU")


def baseline_scores_zero(result: Result) -> ReportLine:
    """Beside [files] it need only do the timed case, so it may well fail the others."""
    line = cpu_scores_zero(result)
    if line.kind == "passed" or result.score or _load_error(result):
        return line
    cause = line.text.partition(": ")[2]
    return ReportLine("note", f"reference cpu need only do the timed case. In another: {cause}")


def starter_marks(name: str, result: Result) -> ReportLine:
    """Beside [files], a template may be a published one, with gaps and with parts that work."""
    error = _load_error(result)
    if error and error.code == Code.COMPILE_ERROR:
        return ReportLine("note", f"template {name} does not compile until it is filled in")
    if error or not result.score:
        return no_marks(name, result)
    text = f"template {name} scores {result.score:g} as it is"
    if is_solved(result, may_be_right=True):
        return ReportLine("failed", f"{text}. Add a check of what students must change")
    return ReportLine("note", text)


def is_solved(result: Result, *, may_be_right: bool) -> bool:
    """With `may_be_right`, most points must be earned too: the task can be to improve it."""
    results = [check for check in result.checks if check.group == "results"]
    is_right = 2 * sum(check.score for check in results) > sum(check.possible for check in results)
    possible = sum(check.possible for check in result.checks if check.group != MANUAL)
    return is_right and (not may_be_right or 2 * result.score > possible)


def no_marks(name: str, result: Result) -> ReportLine:
    if error := _load_error(result):
        return ReportLine("failed", f"template {name} does not load: {error.message}")
    if result.score:
        return ReportLine("failed", f"template {name} scores {result.score:g}, and should score 0")
    return ReportLine("passed", f"template {name} scores 0")


def as_labelled(name: str, files: dict[str, bytes], result: Result) -> ReportLine:
    labels = [
        (match[1], file, int(match[2] or number))
        for file, content in files.items()
        for number, line in enumerate(encoding.decoded(content).split("\n"), 1)
        if (match := _LABEL.search(line))
    ]
    if not labels:
        return ReportLine("failed", f"example {name} has no `# expect: CODE` on the line to blame")
    found = [(finding.code, finding.file, finding.line) for finding in result.findings]
    also = [(finding.code, *finding.related) for finding in result.findings if finding.related]
    given = ", ".join(f"{code} at line {line}" for code, _, line in found) or "no finding"
    for code, file, line in (label for label in labels if label not in found + also):
        wanted = f"{code} at {file}:{line}"
        return ReportLine("failed", f"example {name} should get {wanted}, and gets {given}")
    return ReportLine("passed", f"example {name} gets {labels[0][0]}, and loses {result.lost:g}")


def wrong_answer_fails(name: str, function: str, result: Result) -> ReportLine:
    """APPLIED is printed only if the change made a difference to some answer."""
    where = f" in {function}" if function else ""
    answer = f"an answer from {name}{where}"
    if APPLIED not in result.output:
        # Any answer can be made zeros, so if that had no effect, its type is one that we skip.
        if name == ZEROS or not _has_passed(result):
            return ReportLine("untried", f"{answer} could not be made from the reference")
        return ReportLine("passed", _NO_DIFFERENCE[name].format(where=where))
    if _has_wrong_results(result):
        return ReportLine("passed", f"{answer} fails")
    if not result.lost and not _has_passed(result):
        return ReportLine("untried", f"{answer} could not be judged")
    return ReportLine("failed", f"{answer} passes. Is a tolerance too wide?")


def idle_kernels_fail(result: Result) -> ReportLine:
    if not is_usable_mutant(result):
        return ReportLine("untried", "kernels that do nothing could not be judged")
    if _has_wrong_results(result):
        return ReportLine("passed", "kernels that do nothing fail")
    hint = "Does a results check compare what they compute?"
    return ReportLine("failed", f"kernels that do nothing pass. {hint}")


def _has_wrong_results(result: Result) -> bool:
    return any(check.status == "failed" for check in result.checks if check.group == "results")


def is_usable_mutant(result: Result) -> bool:
    """One that does not compile, or that could not be judged, says nothing of the checks."""
    return not _load_error(result) and (result.lost > 0 or _has_passed(result))


def _load_error(result: Result) -> Finding | None:
    return next((finding for finding in result.findings if finding.code in _UNLOADABLE), None)


def _has_passed(result: Result) -> bool:
    return all(check.status == "passed" or check.is_for_later for check in result.checks)

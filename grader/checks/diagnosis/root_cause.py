"""Traces every lost point to a finding, and tells each cause once."""

from collections import defaultdict
from collections.abc import Callable, Iterable

from msgspec.structs import replace

from grader.checks.calling.validation import with_cell
from grader.checks.rubric import Case
from grader.model.finding import Finding

MAX_FINDINGS = 30

# One habit gives these at several lines, such as the wrong unit for each of three times.
_ONCE_A_SUBMISSION = {"no-events", "wrong-unit", "no-gpu-work", "too-slow", "top-level-code"}


def _identity(finding: Finding) -> object:
    if finding.code in _ONCE_A_SUBMISSION:
        return finding.code
    if finding.code == "missing-function":  # of which there may be several, with no line
        return finding.message
    # Which of a race's two lines comes first is only our schedule.
    places = {(finding.file, finding.line), tuple(finding.related or (finding.file, finding.line))}
    return finding.code, frozenset(places) if finding.code == "race" else (
        finding.file,
        finding.line,
    )


def told(
    seen: Iterable[tuple[Finding, Case]], cases: Iterable[Case], repeat: Callable[[Case], str]
) -> list[Finding]:
    """Each finding comes with the case that showed it. Errors go first, in the order given."""
    distinct: dict[object, tuple[Finding, Case]] = {}
    for finding, case in sorted(seen, key=lambda pair: pair[0].severity != "error"):
        distinct.setdefault(_identity(finding), (finding, case))
    victims: dict[object, list[Case]] = defaultdict(list)
    for case in cases:
        if case.is_lost and (cause := case.root_cause):
            victims[_identity(cause)].append(case)
            _name_cause(case, distinct.get(_identity(cause), (cause,))[0])
    errors = [finding.message for finding, _ in distinct.values() if finding.severity == "error"]
    findings = []
    for identity, (finding, case) in distinct.items():
        if finding.severity == "error":
            findings.append(replace(_priced(finding, victims[identity]), repeat=repeat(case)))
        elif not finding.message.endswith(tuple(errors)):  # a skipped line that proved to be needed
            findings.append(finding)
    return [with_cell(finding) for finding in findings[:MAX_FINDINGS]]


def _priced(finding: Finding, victims: list[Case]) -> Finding:
    victims = [case for case in victims if not case.is_replay]
    if not victims:
        return finding
    lost = sum(c.criterion.points / len(c.criterion.cases) * (1 - c.share) for c in victims)
    checks = tuple(dict.fromkeys(case.criterion.name for case in victims))
    return replace(finding, lost=round(lost, 2), checks=checks)


def _name_cause(case: Case, cause: Finding) -> None:
    name = f"the {cause.code} finding" + (f" at {cause.file}:{cause.line}" if cause.line else "")
    if case.status == "blocked":
        case.message = f"Blocked by {name}. {case.message}"
    elif case.is_symptom:
        case.message += f" See {name}."

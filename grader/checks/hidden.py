"""Keeps what hidden checks did out of a result, since a student may get any form of it.

A student learns a hidden check's points, and the code and line of what it found in their work.
"""

from collections.abc import Callable, Iterable

from msgspec.structs import replace

from grader.checks.calling.run import Run
from grader.checks.diagnosis.case_findings import Seen
from grader.checks.rubric import Case
from grader.model.codes import Code
from grader.model.finding import Finding

_FOUND = "This came up in a hidden check, whose details are not shown."
_RAISED = "This raised an exception. Its text is not shown, since hidden checks had run before."
_NOT_LOADED = (Code.MISSING_FILE, Code.MISSING_FUNCTION)
_HINT = "Try other sizes and values that the handout allows."
_CUT = "[What was printed from the first hidden check on is not shown.]\n"


class HiddenDetails:
    def __init__(self) -> None:
        self._has_begun = False
        self._printed = ""  # before that
        self._runs: list[Run] = []
        self._later: set[Case] = set()  # public, but run once the submission had seen a secret

    def note_start(self, case: Case, printed: Callable[[], str]) -> None:
        if case.is_secret and not self._has_begun:
            self._has_begun, self._printed = True, printed()
        elif self._has_begun and not case.is_secret:
            self._later.add(case)

    def note_runs(self, case: Case, runs: list[Run]) -> None:
        self._runs += runs if case.is_secret else []

    def public(self, runs: Iterable[Run]) -> list[Run]:
        return [run for run in runs if run not in self._runs]

    def output(self, printed: str) -> str:
        if not self._has_begun or printed == self._printed:
            return printed
        return "\n".join(filter(None, (self._printed.rstrip("\n"), _CUT)))

    def withheld(self, watched: list[Seen], seen: list[Seen], cases: list[Case]) -> list[Seen]:
        """`seen` without the details of hidden cases, which go last. Changes the cases to match.

        `watched` is what the device saw. A public check may judge what it saw in a hidden one.
        """
        public = [finding for finding, case in watched if not case.is_secret]
        firsts = {_place(finding): case for finding, case in reversed(watched)}
        # Nothing has been called yet where a submission does not load.
        public += [c.cause for c in cases if c.status == "blocked" and isinstance(c.cause, Finding)]

        def secret_case(finding: Finding, case: Case) -> Case | None:
            if finding in public or finding.code in _NOT_LOADED:
                return None
            first = firsts.get(_place(finding), case)
            return case if case.is_secret else first if first.is_secret else None

        def told(finding: Finding, case: Case) -> Seen:
            if secret := secret_case(finding, case):
                return replace(finding, message=_FOUND, hint=_HINT), secret
            if case in self._later and finding.code == Code.EXCEPTION:  # it may quote what it kept
                return replace(finding, message=_RAISED, hint=""), case
            return finding, case

        for case in cases:
            if case.is_secret:
                case.message = case.public_message
            elif case.status == "failed" and isinstance(case.cause, Finding):
                shown = told(case.cause, case)[0]
                case.message = case.message if shown is case.cause else shown.message
        pairs = [told(*pair) for pair in seen]
        # Advice costs nothing, and means nothing without its message.
        errors = [
            pair for pair in pairs if pair[0].message == _FOUND and pair[0].severity == "error"
        ]
        return [pair for pair in pairs if pair[0].message != _FOUND] + errors


def _place(finding: Finding) -> tuple[object, ...]:
    return finding.code, finding.file, finding.line

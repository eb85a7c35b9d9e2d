"""An assignment that is being written, and the temporary courses in which it is tried."""

import json
import re
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from grader.authoring import scaffold
from grader.authoring.importing.material import Material, constants_in
from grader.batch.file_bundle import Files
from grader.checks.calling.context import GradingContext, Options
from grader.checks.calling.submission_fixture import SubmissionFixture
from grader.checks.grading import grade
from grader.checks.outcomes import Blocked, Failure, Unmeasured
from grader.course.assignment import SETTINGS_FILE, Assignment
from grader.course.assignment_settings import Settings
from grader.course.file_settings import GIVEN, FileSettings
from grader.model.codes import Code
from grader.model.errors import UsageError
from grader.model.finding import Finding
from grader.model.messages import Build
from grader.model.result import Result

CHECKS_FILE = "test_public.py"
EXPECTED = "expected"  # the folder of the recorded answers, beside the checks
STOPS = (Failure, Unmeasured, Blocked)  # how a call of the solution can end badly
_LARGEST_BLOCK = 1024
_TOO_BIG = ("this much", "a program that holds", "this many")
_LINK = (
    "Name the library in a Makefile beside the starter code, with a line such as LDLIBS = -lpng. "
    "The Makefile is read, and never run."
)
# Not for the toolkit's libraries: those that the virtual GPU has need no flag.
_LIBRARY_FIXES = {
    r"library that defines (?!_*(cu|nv|npp|nccl))": _LINK,
    r"library cannot be linked|header (?!cu|nv|npp|nccl|helper_)\S+ is not installed": "Install "
    "that library's development package on each machine that grades, or correct its name.",
}


@dataclass
class Checks:
    text: str
    recorded: Files = field(default_factory=dict)  # inside EXPECTED
    keys: str = ""  # for the top of the settings
    settings: str = ""  # further tables
    shape: str = ""  # for the summary
    to_decide: list[str] = field(default_factory=list)
    is_finished: bool = True  # or else a part is left for staff
    not_given: set[str] = field(default_factory=set)  # as the solution has written them
    inputs: list[str] = field(default_factory=list)  # that lie with their run's answers instead


@dataclass(frozen=True)
class Draft:
    name: str
    title: str
    material: Material
    build: Build
    course_files: Files  # its settings, which may define toolchains
    options: Options

    @property
    def language(self) -> str:
        return Settings(1, "", files=FileSettings(tuple(self.material.starter))).language

    def files(self, checks: Checks) -> Files:
        """By their paths in the course."""
        material, name = self.material, self.name
        handout = material.handout.encode() or scaffold.handout_stub(
            name, self.title, material.starter
        )
        own = {"README.md": handout, SETTINGS_FILE: self._settings(checks).encode()}
        own[CHECKS_FILE] = checks.text.encode()
        parts = {
            f"assignments/{name}": own,
            f"assignments/{name}/{EXPECTED}": checks.recorded,
            f"assignments/{name}/{GIVEN}": self.given(checks),
            f"reference/{name}/{self.language}": material.solution,
            f"student_template/{name}/{self.language}": material.starter,
        }
        return {f"{top}/{n}": data for top, files in parts.items() for n, data in files.items()}

    def given(self, checks: Checks) -> Files:
        others = {*checks.not_given, *checks.inputs}
        return {name: data for name, data in self.material.given.items() if name not in others}

    @contextmanager
    def solution(self, settings: str = "") -> Iterator[SubmissionFixture]:
        """On the virtual GPU, in its sandbox."""
        with self._written(Checks("", settings=settings)) as assignment:
            path = assignment.reference(self.language)
            with closing(GradingContext(assignment, path, self.options)) as context:
                yield SubmissionFixture(context.virtual)

    def graded(self, checks: Checks, *, is_starter: bool = False) -> Result:
        with self._written(checks) as assignment:
            folder = assignment.templates if is_starter else assignment.references
            return grade(assignment, folder / self.language, self.options)

    def refusal(self, finding: Finding, during: str = "") -> UsageError:
        """Why the solution cannot be imported, and what to do."""
        material, said = self.material, finding.message
        place = f"{material.origins.get(finding.file or '', finding.file)}:{finding.line}: "
        said = f"{place if finding.line else ''}{said}"
        is_big = finding.code == Code.UNSUPPORTED and any(words in said for words in _TOO_BIG)
        if is_big or finding.code in (Code.TIMEOUT, Code.OUT_OF_MEMORY, Code.TOO_MUCH_OUTPUT):
            what = "is too big for the virtual GPU"
            fix = (
                f"Make the problem smaller{self._likely_size}, in the starter code and the "
                "solution alike. If the program takes its size as an argument, "
                'give a small one with --run "ARGS".'
            )
        elif finding.code == Code.UNSUPPORTED:
            fixes = (fix for sign, fix in _LIBRARY_FIXES.items() if re.search(sign, said))
            what = "cannot be graded"
            fix = next(fixes, "Take that out of the assignment, or write it another way.")
        elif finding.code in (Code.COMPILE_ERROR, Code.MISSING_FUNCTION):
            what, fix = "does not compile", "Mend it, or put the flags that it needs in a Makefile."
            if "no file that was handed in defines it" in said:
                fix = f"Add the source that does. Or is it from a library? {_LINK}"
            if missing := [
                n for n in material.unmatched + material.left_out if Path(n).name in said
            ]:
                fix = (
                    f"{missing[0]} seems part of the solution, so students do not get it. "
                    "Add a version for them to the starter code, or rename it."
                )
        elif finding.code in (Code.CRASH, Code.EXCEPTION):
            what, fix = "fails", 'Mend it. If it needs arguments, give them with --run "ARGS".'
        else:
            what = f"has the finding {finding.code}"
            fix = f"{finding.hint} Students would lose points for this, so mend it first.".strip()
        return UsageError(f"The solution {what}{during}.\n{said}\n{fix}")

    @property
    def _likely_size(self) -> str:
        named = constants_in("\n".join(self.material.texts.values())).items()
        value, name = max(((int(v), n) for n, v in named if v.isdecimal()), default=(0, ""))
        return f" (perhaps {name}, which is {value})" if value > _LARGEST_BLOCK else ""

    def _settings(self, checks: Checks) -> str:
        text = f"format = 1\ntitle = {as_literal(self.title)}\n{checks.keys}\n"
        text += f"[files]  # all in {GIVEN}/ is the course's own\n"
        text += f"student = {as_literal(list(self.material.starter))}\n"
        tables = {"sources": self.build.sources, "flags": self.build.flags}
        lines = "".join(f"{key} = {as_literal(value)}\n" for key, value in tables.items() if value)
        return text + (f"\n[build]\n{lines}" if lines else "") + checks.settings

    @contextmanager
    def _written(self, checks: Checks) -> Iterator[Assignment]:
        with tempfile.TemporaryDirectory(prefix="grade-import-") as name:
            scaffold.write(Path(name), self.course_files | self.files(checks))
            yield Assignment.load(Path(name, "assignments", self.name))


def as_literal(value: str | Sequence[str]) -> str:
    """For TOML and for Python."""
    return json.dumps(value, ensure_ascii=False)


def cause_of(error: Failure | Unmeasured | Blocked) -> Finding:
    found = (
        getattr(error, "cause", None)
        or getattr(error, "finding", None)
        or getattr(error, "by", None)
    )
    return (
        found if isinstance(found, Finding) else Finding(code=Code.UNSUPPORTED, message=str(error))
    )


def first_error(findings: Sequence[Finding]) -> Finding | None:
    return next((finding for finding in findings if finding.severity == "error"), None)

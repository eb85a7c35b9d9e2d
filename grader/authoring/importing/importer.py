"""Imports one assignment: sorts its files, writes its checks, tries them, and only then saves."""

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from grader.authoring import expectations, leak_check, scaffold
from grader.authoring.importing import layout, material, unused_sources
from grader.authoring.importing.call_checks import call_checks
from grader.authoring.importing.draft import CHECKS_FILE, EXPECTED, Checks, Draft, first_error
from grader.authoring.importing.layout import Layout
from grader.authoring.importing.program_checks import program_checks
from grader.checks.calling.context import Options
from grader.course import lookup, taught_courses
from grader.course.file_settings import GIVEN
from grader.course.settings import COURSE_FILE
from grader.intake import encoding
from grader.intake.submission import readable
from grader.model.codes import Code
from grader.model.errors import GraderFault, UsageError
from grader.model.text import count, plain

_HEADING = re.compile(r"\A\s*#+ +(.+?)[ #]*$", re.MULTILINE)
_MAX_LISTED = 6


class Task(NamedTuple):
    name: str
    found: Layout


class Imported(NamedTuple):
    facts: list[str]
    to_decide: list[str]
    is_ready: bool  # or else staff must add to its checks before it can be released
    is_new_course: bool


def course_for(named: Path | None, folder: Path) -> Path:
    """The course around the current folder, or else the place for a new one."""
    course = named if named and not named.exists() else lookup.own_course(named)
    course = Path() if course == lookup.builtin_course() and not named else course
    if course.resolve().is_relative_to(folder.resolve()):
        raise UsageError(
            f"The course would lie inside {folder}, among the files to import. "
            "Run this from another folder, or give --course DIR."
        )
    return course


def tasks_in(
    folder: Path, solution: Path | None, name: str | None, runs: Sequence[str]
) -> list[Task]:
    with readable():
        tasks = material.tasks_in(layout.find(folder, solution))
    if len(tasks) > 1 and runs:
        choices = ", ".join(str(next(iter(each.solved.values()))) for each in tasks)
        raise UsageError(
            f"{folder} has {len(tasks)} programs, and --run can be for only one. "
            f"Choose it with --solution: {choices}."
        )
    named = []
    for task in tasks:
        words = [name or _as_name(folder.resolve().name)]
        if len(tasks) > 1 or (task.other_tasks and not name):
            words.append(_as_name(Path(next(iter(task.solved))).stem))
        named.append(Task("-".join(words), task))
    return named


@dataclass(frozen=True)
class Importer:
    course: Path
    runs: Sequence[str]
    options: Options
    commands: Collection[str]  # of `grade`, which no assignment can be called

    def add(self, task: Task) -> Imported:
        self._require_room(task.name)
        with readable():
            parts, plan = unused_sources.planned(material.sort(task.found, self.runs))
        if self.runs and not plan.main:
            raise UsageError("--run is for a whole program, and no file has a main. Leave it out.")
        own = self.course / COURSE_FILE
        settings = {COURSE_FILE: own.read_bytes()} if own.exists() else {}
        draft = Draft(task.name, _title(task, parts), parts, plan.build, settings, self.options)
        checks = program_checks(draft) if plan.main else call_checks(draft)
        if checks.is_finished:
            _require_full_marks(draft, checks)
        starter = draft.graded(checks, is_starter=True)
        is_new = not settings and not lookup.names_in(self.course)
        course_files = scaffold.course_files(self.course) if is_new else {}
        scaffold.write_new(self.course, course_files | draft.files(checks))
        taught_courses.remember(self.course)
        is_solved = checks.is_finished and expectations.is_solved(starter, may_be_right=True)
        facts = _facts(draft, checks)
        if checks.is_finished:
            has_gaps = any(finding.code == Code.COMPILE_ERROR for finding in starter.findings)
            marks = "does not compile yet" if has_gaps else f"gets {starter.score:g}"
            facts.append(f"the solution gets every point, and the starter {marks}")
        urgent = [
            "The starter is right already. "
            "Add a check of what students must change, or it cannot be released."
        ] * is_solved
        return Imported(
            facts, urgent + _to_decide(draft, checks), checks.is_finished and not is_solved, is_new
        )

    def _require_room(self, name: str) -> None:
        try:
            scaffold.require_free_name(self.course, name, self.commands)
        except UsageError as error:
            raise UsageError(f"{error} Give another name with --name.") from None
        for place in (self.course / part / name for part in scaffold.PARTS):
            if place.exists():
                raise UsageError(f"{place} exists already. Give another name with --name.")


def _as_name(text: str) -> str:
    name = re.sub(r"[^A-Za-z0-9_]+", "-", text).strip("-_")[:19]
    return name if name[:1].isalpha() else f"task-{name}".rstrip("-")


def _title(task: Task, parts: material.Material) -> str:
    heading = None if task.found.other_tasks else _HEADING.search(parts.handout)
    title = plain(heading[1], 80) if heading else task.name
    return title if title != task.name else f"Fill in {next(iter(parts.starter))}"


def _require_full_marks(draft: Draft, checks: Checks) -> None:
    result = draft.graded(checks)
    if not (check := next((each for each in result.checks if each.status != "passed"), None)):
        return
    if check.reason == "fault":
        raise GraderFault(check.message)
    finding = first_error(result.findings)
    if finding and finding.code != Code.WRONG_RESULT:
        raise draft.refusal(finding)
    raise UsageError(
        f"The solution does not repeat its own answer.\n{check.message}\n"
        "If it draws random numbers, give them a fixed seed, in the starter code too."
    )


def _listed(names: Collection[str]) -> str:
    more = len(names) - _MAX_LISTED
    shown = ", ".join(plain(name, 80) for name in list(names)[:_MAX_LISTED])
    return f"{shown} and {count(more, 'more file')}" if more > 0 else shown


def _facts(draft: Draft, checks: Checks) -> list[str]:
    parts = draft.material
    lists = {
        "they are given": draft.given(checks),
        f"each run's own input lies with its answers in {EXPECTED}/:": checks.inputs,
        "left out, as it could give the answer away:": [*parts.left_out, *checks.not_given],
        "it is built from": draft.build.sources,
    }
    facts = [f"students hand in {own}, solved by {path}" for own, path in parts.origins.items()]
    facts += [f"{words} {_listed(names)}" for words, names in lists.items() if names]
    facts += [f"the flags are {' '.join(draft.build.flags)}"] * bool(draft.build.flags)
    return [*facts, f"the checks run {checks.shape}"]


def _changed_constants(parts: material.Material) -> Iterator[str]:
    """A student who keeps the starter's size or value would get another answer."""
    for file, content in parts.starter.items():
        texts = (encoding.decoded(content), parts.texts[file])
        before, after = map(material.constants_in, texts)
        for name in (name for name in before if after.get(name, before[name]) != before[name]):
            yield (
                f"{name} is {before[name]} in the starter, and {after[name]} in the solution. "
                "If that changes the answer, make them agree, and import again."
            )


def _to_decide(draft: Draft, checks: Checks) -> list[str]:
    parts, notes = draft.material, list(checks.to_decide)
    secrets = leak_check.of_solution(parts.solution, [parts.starter])
    notes[:0] = _changed_constants(parts)
    if parts.unused:
        notes.append(
            f"Left out, since the build has no use for it and it could be a solution: "
            f"{_listed(parts.unused)}. If students need it, copy it to {GIVEN}/."
        )
    if not parts.handout:
        notes.append("Write the handout, README.md.")
    elif leak_check.leak_in(parts.handout.encode(), secrets):
        notes.append("README.md quotes the solution, so it cannot be released. Take that out.")
    if checks.recorded:
        notes.append(
            f"The answers in {EXPECTED}/ are public, like the checks. To hide a case, move its "
            f"test to hidden/test_hidden.py, and its folder there to hidden/{EXPECTED}/."
        )
    notes.append(
        f"Share out the points in {CHECKS_FILE}. None is for method, speed or a report yet."
    )
    return notes

"""The pytest plugin. It does nothing, and imports little, until --submission is given."""

import sys
from pathlib import Path
from typing import Any

import pytest

from grader.checks import SESSION_NAME
from grader.model.errors import UsageError

_SETTINGS_FILE = "assignment.toml"


def pytest_addoption(parser: pytest.Parser) -> None:
    # Prefixed, because this plugin is loaded into every pytest run of its environment.
    group = parser.getgroup("grade", "grading a GPU assignment")
    group.addoption("--submission", type=Path, metavar="PATH", help="the folder or file to grade")
    group.addoption("--grade-device", default="auto", help="auto, gpu or virtual")
    group.addoption("--grade-sandbox", default="auto", help="as --sandbox of grade")
    group.addoption("--grade-seed", type=int, help="repeat the inputs of an earlier run")
    group.addoption("--grade-time-scale", type=float, default=1, help="multiplies time limits")
    group.addoption("--grade-result", type=Path, metavar="FILE", help="write the result as JSON")


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line(
        "markers",
        "check(title, points, group='results', needs=None, needs_any=None): a graded test",
    )
    if config.option.submission is None:
        return
    from grader.checks.calling.context import GradingContext, Options
    from grader.checks.session import GradingSession
    from grader.course.assignment import Assignment

    given = config.option
    options = Options(
        given.grade_device, given.grade_sandbox, given.grade_seed, given.grade_time_scale
    )
    try:
        context = GradingContext(
            Assignment.load(_assignment_folder(config)), given.submission, options
        )
    except UsageError as error:
        raise pytest.UsageError(str(error)) from error
    config.add_cleanup(context.close)
    sys.path.append(str(context.assignment.folder))  # checks may import each other
    config.pluginmanager.register(GradingSession(context))


def pytest_collection_finish(session: pytest.Session) -> None:
    grading: Any = session.config.pluginmanager.get_plugin(SESSION_NAME)
    if grading and grading.problem:
        raise pytest.UsageError(str(grading.problem))
    if grading or session.config.option.collectonly:
        return
    for item in session.items:
        if item.get_closest_marker("check") and (item.path.parent / _SETTINGS_FILE).exists():
            raise pytest.UsageError("These tests grade a submission. Add --submission=PATH.")


def pytest_terminal_summary(terminalreporter: Any, config: pytest.Config) -> None:
    grading: Any = config.pluginmanager.get_plugin(SESSION_NAME)
    if grading is None or grading.scorer is None or config.option.collectonly:
        return
    result = grading.result()
    terminalreporter.section("grade")
    for finding in result.findings:
        place = f"{finding.file}:{finding.line}: " if finding.line else ""
        terminalreporter.line(f"[{finding.code}] {place}{finding.message}")
    terminalreporter.line(
        f"{result.assignment}: {result.score:g} of {result.possible:g} points, "
        f"{result.unmeasured:g} unmeasured (seed {result.seed}, sandbox {result.sandbox})"
    )
    if config.option.grade_result:
        config.option.grade_result.write_bytes(result.to_json())


def _assignment_folder(config: pytest.Config) -> Path:
    paths = [config.invocation_params.dir / argument.partition("::")[0] for argument in config.args]
    folders = {path if path.is_dir() else path.parent for path in paths}
    if len(folders) != 1 or not all((folder / _SETTINGS_FILE).is_file() for folder in folders):
        raise UsageError("With --submission, name one assignment: pytest assignments/NAME ...")
    return folders.pop()

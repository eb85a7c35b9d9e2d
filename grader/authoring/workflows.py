"""The CI files of a course's repository and of a student's. The templates are in ci/."""

import re
from pathlib import Path

import jinja2

from grader.model.errors import UsageError
from grader.model.text import plain

TEMPLATES = Path(__file__).parent / "ci"
INSTALLER = "install-grade.sh"

# Neither allows a character that YAML, a shell or a CI service would interpret inside quotes.
_NAME = re.compile(r"\w[\w.-]*")
_SOURCE = re.compile(
    r"(grade(\[[\w, -]+\])? *@ *)?"
    r"([a-z][a-z0-9+]*://[\w.~:/?#@&+,;=%!-]+|[\w./][\w./+-]*\.whl)"
)


def for_course(install: str) -> dict[str, str]:
    """By path. `install` is where pip gets the grader; if empty, GRADE_INSTALL will say."""
    return {
        ".github/workflows/course.yml": render("course.yml", install=validated_source(install)),
        **_scripts(INSTALLER),
    }


def for_students(assignments: list[str], install: str) -> dict[str, str]:
    """A workflow for each assignment, so that each passes or fails by itself."""
    install = validated_source(install)
    for name in assignments:
        if not _NAME.fullmatch(name):
            raise UsageError(
                f"CI cannot use the assignment name {plain(name, 100)!r}. "
                "Use letters, digits, _, - and dots."
            )
    workflows = {
        f".github/workflows/{name}.yml": render("student.yml", name=name, install=install)
        for name in assignments
    }
    return {
        **workflows,
        ".gitlab-ci.yml": render("gitlab.yml", names=assignments, install=install),
        **_scripts(INSTALLER, "is-started.sh"),
    }


def validated_source(install: str) -> str:
    install = install.strip()
    if install and not _SOURCE.fullmatch(install):
        raise UsageError(
            f"The grader cannot be installed from {plain(install, 200)!r}. "
            "Give its git URL (git+https://...), or a wheel's URL or path."
        )
    return install


def render(template: str, **values: object) -> str:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(TEMPLATES),
        variable_start_string="<=",  # GitHub's own syntax uses braces
        variable_end_string="=>",
        block_start_string="<%",
        block_end_string="%>",
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        keep_trailing_newline=True,
    )
    return environment.get_template(f"{template}.j2").render(values)


def _scripts(*names: str) -> dict[str, str]:
    return {f".ci/{name}": (TEMPLATES / name).read_text(encoding="utf-8") for name in names}

"""Follows the guides as a reader would, and keeps the other pages in step with the product.

A `console` block is run, and must print what it shows, with `...` for anything left out. A block
marked `file=NAME` is saved under that name, or applied to it if it is a `diff`. An `sh` block
cannot run here, so only its options are checked.
"""

import inspect
import os
import re
import shlex
import subprocess
import sys
import zipfile
from importlib import import_module
from pathlib import Path

import pytest
import typer

import grader
from grader.cli.main import COMMANDS
from grader.course.assignment_settings import Settings, SpeedSettings
from grader.course.file_settings import FileSettings
from grader.model.interface import Interface
from grader.model.limits import Limits
from grader.model.messages import Build
from grader.model.toolchain import Toolchain
from support import ROOT
from terms import prepare_guide

DOCS = ROOT / "docs"
PAGES = [ROOT / "README.md", *sorted(DOCS.rglob("*.md"))]
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)

CANVAS_SHEET = """\
Student,ID,SIS User ID,SIS Login ID,Section,Vector addition (501)
    Points Possible,,,,,10
"One, Student",1001,S1,user1,A,
"Two, Student",1002,S2,user2,A,
"Three, Student",1003,S3,user3,A,
"""


def blocks(page):
    """Each block's language, the file that it is for, and its text."""
    return re.findall(r"(?ms)^```(\w+)(?: file=(\S+))?\n(.*?)^```", page.read_text())


def commands(console):
    """Each command of a `console` block, with the output that is shown for it."""
    return [step.split("\n", 1) for step in re.split(r"(?m)^\$ ", console)[1:]]


def matches(shown, printed):
    """How the lines are wrapped and aligned does not matter."""
    pieces = [re.escape(" ".join(piece.split())) for piece in shown.split("...")]
    return re.fullmatch(".*".join(pieces), " ".join(printed.split())) is not None


def apply(diff, path):
    lines = diff.splitlines(keepends=True)
    old, new = ("".join(line[1:] for line in lines if line[0] != sign) for sign in "+-")
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


def run(command, folder):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    # The guides show a machine with no GPU.
    environment = os.environ | {"PATH": path, "CUDA_VISIBLE_DEVICES": ""}
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "encoding": "utf-8"}
    finished = subprocess.run(["sh", "-c", command], cwd=folder, env=environment, **options)
    assert finished.returncode in (0, 1), f"$ {command}\n{finished.stdout}"
    return finished.stdout


def follow(page, folder):
    for language, name, text in blocks(page):
        if language == "diff":
            apply(text, folder / name)
        elif name:
            (folder / name).write_text(text)
        elif language == "console":
            for command, shown in commands(text):
                if command.startswith("cd "):
                    folder = (folder / command.removeprefix("cd ")).resolve(strict=True)
                else:
                    printed = run(command, folder)
                    assert matches(shown, printed), f"$ {command}\n{printed}"


@pytest.mark.parametrize(
    ("shown", "expected"),
    [
        ("80 of 100 points.\nNone lost.", True),
        ("80 of ... lost.", True),
        ("0 of 100 points.\n...", False),
        ("80 of 100 points.", False),
        ("...\nNone lost.\n...\n80 of 100 points.\n...", False),
        ("", False),
    ],
)
def test_output_must_be_shown_in_order_with_each_omission_marked(shown, expected):
    assert matches(shown, "80 of 100\n  points.   None lost.\n") is expected


@pytest.mark.slow
def test_the_readme_shows_what_the_demo_prints(tmp_path):
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    follow(ROOT / "README.md", tmp_path)


@pytest.mark.slow
def test_a_student_can_follow_their_guide(tmp_path):
    follow(DOCS / "guides/first-assignment.md", tmp_path)
    assert (tmp_path / "work/report/report.html").exists()


@pytest.mark.slow
def test_an_instructor_can_follow_their_guide(tmp_path):
    follow(DOCS / "guides/first-course.md", tmp_path)
    assert (tmp_path / "graded/index.html").exists()


@pytest.mark.slow
def test_the_guide_turns_the_downloads_of_canvas_into_grades(tmp_path):
    (tmp_path / "downloaded.csv").write_text(CANVAS_SHEET)
    with zipfile.ZipFile(tmp_path / "submissions.zip", "w") as download:
        for student in ("onestudent_1001_50001", "twostudent_LATE_1002_50002"):
            solution = ROOT / "reference/assignment1/numba/vector_add.py"
            download.write(solution, f"{student}_vector_add.py")
    follow(DOCS / "guides/lms-class.md", tmp_path)
    rows = (tmp_path / "upload.csv").read_text().splitlines()[2:]
    assert [row.split(",")[-1] for row in rows] == ["10.00", "8.00", "0.00"]


@pytest.mark.slow
def test_the_guide_adds_up_a_term(tmp_path):
    prepare_guide(tmp_path)
    follow(DOCS / "guides/term.md", tmp_path)
    rows = (tmp_path / "upload.csv").read_text().splitlines()[1:]
    assert [row.split(",")[-1] for row in rows] == ["92.00", "84.00"]


@pytest.mark.slow
def test_the_guide_to_platforms_can_be_followed(tmp_path):
    follow(DOCS / "guides/ci.md", tmp_path)
    assert "run_autograder" in zipfile.ZipFile(tmp_path / "autograder.zip").namelist()


@each_page
def test_every_command_has_the_options_that_it_is_shown_with(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("wheels").mkdir()
    scripts = "".join(text for language, _, text in blocks(page) if language == "sh")
    lines = scripts.replace("\\\n", " ").splitlines()
    for line in (line for line in lines if line.startswith("grade ")):
        words = shlex.split(re.split(r" (?:>|\|\||&&)", line)[0], comments=True)[1:]
        module = import_module(f"grader.cli.{words.pop(0) if words[0] in COMMANDS else 'grade'}")
        named = {command.__name__: command for command in getattr(module, "SUBCOMMANDS", ())}
        app = typer.Typer()
        settings = getattr(module, "SETTINGS", {})
        app.command(context_settings=settings)(named[words.pop(0)] if named else module.command)
        assert typer.main.get_command(app).make_context("grade", words).params


def reference(*names):
    return "".join((DOCS / "reference" / f"{name}.md").read_text() for name in names)


@pytest.mark.parametrize("name", grader.__all__)
def test_every_public_function_is_shown_with_its_parameters(name):
    text = reference("commands") if name == "grade" else reference("checks", "shapes")
    shown = re.search(rf"\| `{name}\((.*?)\)`", text) or re.search(rf"[`.=]{name}\((.*?)\)`", text)
    shown = shown[1]
    # One sentence explains `accesses` for all the functions that take `arithmetic`.
    real = [p for p in inspect.signature(getattr(grader, name)).parameters if p != "accesses"]
    assert re.findall(r"(?:^|, )\*?(\w+)", shown) == real


@pytest.mark.parametrize(
    "table", [Settings, SpeedSettings, FileSettings, Build, Interface, Limits, Toolchain]
)
def test_every_setting_is_documented(table):
    text = reference("formats") if table is Toolchain else reference("checks", "shapes")
    for key in table.__struct_fields__:
        assert re.search(rf"(?m)^{key} =|^\[{key}\]|`{key}`", text), key


@each_page
def test_every_link_leads_somewhere(page):
    prose = re.sub(r"```.*?```|`[^`]*`", "", page.read_text(), flags=re.DOTALL)
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", prose):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            titles = re.findall(r"^#+ (.*)", path.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", t.lower()).replace(" ", "-") for t in titles]


def test_the_readme_lists_every_page():
    readme = (ROOT / "README.md").read_text()
    assert [page for page in PAGES[1:] if f"({page.relative_to(ROOT)})" not in readme] == []

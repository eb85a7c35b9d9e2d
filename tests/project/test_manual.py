"""The commands in the manual."""

import csv
import os
import re
import shlex
import subprocess
import sys
from importlib import import_module
from pathlib import Path

import pytest
import typer

from grader.cli.main import COMMANDS
from support import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page):
    return re.findall(r"```sh\n(.*?)```", page.read_text(), re.DOTALL)


def follow(page, folder, allowed):
    """Runs every line. None may end with a status above `allowed`."""
    lines = [line for block in blocks(ROOT / "docs" / page) for line in block.splitlines()]
    script = "".join(f"{line}\ns=$?; [ $s -le {allowed} ] || exit $s\n" for line in lines)
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    options = {"cwd": folder, "env": os.environ | {"PATH": path}, "text": True}
    finished = subprocess.run(["sh", "-c", script], capture_output=True, **options)
    assert finished.returncode == 0, finished.stdout + finished.stderr
    return " ".join(finished.stdout.split())


@pytest.mark.slow
def test_a_student_can_follow_their_page(tmp_path):
    assert "0 of 100 points" in follow("student.md", tmp_path, allowed=1)
    assert (tmp_path / "work/report/report.html").exists()


@pytest.mark.slow
def test_an_instructor_can_follow_their_page(tmp_path):
    said = follow("instructor.md", tmp_path, allowed=0)
    assert "3 of 3 mutants lose points" in said and "10 not checked" in said
    with (tmp_path / "grades.csv").open(encoding="utf-8-sig") as file:
        assert [(row["id"], row["score"]) for row in csv.DictReader(file)] == [("user1", "100")]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_command_has_the_options_that_it_is_shown_with(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("wheels").mkdir()
    lines = "".join(blocks(page)).replace("\\\n", " ").splitlines()
    for line in (line for line in lines if line.startswith("grade ")):
        words = shlex.split(re.split(r" (?:>|\|\||&&)", line)[0], comments=True)[1:]
        module = import_module(f"grader.cli.{words.pop(0) if words[0] in COMMANDS else 'grade'}")
        named = {command.__name__: command for command in getattr(module, "SUBCOMMANDS", ())}
        app = typer.Typer()
        settings = getattr(module, "SETTINGS", {})
        app.command(context_settings=settings)(named[words.pop(0)] if named else module.command)
        assert typer.main.get_command(app).make_context("grade", words).params


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_leads_somewhere(page):
    prose = re.sub(r"```.*?```|`[^`]*`", "", page.read_text(), flags=re.DOTALL)
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", prose):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            titles = re.findall(r"^#+ (.*)", path.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", t.lower()).replace(" ", "-") for t in titles]

"""A course that is quick to grade, and ways to run batches of it."""

import csv
import json
import subprocess
import time

import psutil

from support import GRADE, run_grade, write_course

CHECKS = """
@check("Doubles", points=6)
def test_doubles(submission, rng):
    number = int(rng.integers(1000))
    assert submission.solve(number + 1).value == 2 * number + 2

@check("Keeps zero", points=4)
def test_zero(submission):
    assert submission.solve(0).value == 0
"""
RIGHT = "def solve(x):\n    return 2 * x\n"
HALF_RIGHT = "def solve(x):\n    return 3 * x\n"
SLEEPY = "import time\ndef solve(x):\n    time.sleep(0.7)\n    return 2 * x\n"


def course_in(folder, checks=CHECKS, settings="", reference=RIGHT):
    course = write_course(folder / "course", checks, settings)
    (course / "reference/task/numba").mkdir(parents=True)
    (course / "reference/task/numba/task.py").write_text(reference)
    return course


def class_in(folder, solutions):
    for name, text in solutions.items():
        (folder / "class" / name).mkdir(parents=True, exist_ok=True)
        (folder / "class" / name / "task.py").write_text(text)
    return folder / "class"


def arguments(folder, *options, source=None):
    places = [source or folder / "class", "--course", folder / "course", "--out", folder / "out"]
    return list(map(str, ["batch", "task", *places, "--device=virtual", *options]))


def batch(folder, *options, source=None, status=0):
    finished = run_grade(*arguments(folder, *options, source=source))
    assert finished.returncode == status, finished.stdout + finished.stderr
    return finished.stdout + finished.stderr


def started(folder, *options):
    command = [*GRADE, *arguments(folder, *options)]
    return psutil.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)


def grades(folder):
    with (folder / "out/grades.csv").open(encoding="utf-8-sig", newline="") as file:
        return {row["id"]: (row["status"], row["score"]) for row in csv.DictReader(file)}


def results(folder):
    return {path.stem: json.loads(path.read_text()) for path in folder.glob("out/results/*.json")}


def eventually(find, seconds=120):
    due = time.monotonic() + seconds
    while not (found := find()):
        assert time.monotonic() < due
        time.sleep(0.02)
    return found


def running(parent, module):
    """Its descendants that are Python running that module."""
    found = []
    for child in parent.children(recursive=True):
        try:
            words = child.cmdline()
        except psutil.Error:
            continue
        if module in words[:4]:
            found.append(child)
    return found

"""Checking, releasing and handing out an assignment with [files]."""

import os
import subprocess
import sys

import pytest

from grader.authoring import broken_copies, gradescope, release, scaffold
from grader.batch.file_bundle import unpack
from grader.course import lookup
from grader.model.errors import UsageError
from native import require_toolchain, write_files
from pipelines import shell
from support import run_grade

HEADER = "THREADS_A_BLOCK = 64\nBLOCKS_AT_MOST = 1024\n"
KERNEL = """from numba import cuda
def twice(x):
    i = cuda.grid(1)
    if i < x.size:
        x[i] *= 2
"""
CHECKS = """import numpy as np, pytest, grader
@pytest.mark.check("Doubles", points=100)
def test_twice(submission):
    x = np.arange(1, 51, dtype=np.float32)
    run = submission.kernel("twice")[1, 64](x)
    grader.assert_equal(run.value[0], 2 * x)
    grader.assert_in_bounds(run)
    grader.assert_computed_on_device(run, accesses=lambda x: x.size)
"""
DATA = bytes(range(256)) + b"\r\n"


def course_with(folder, student, settings="", **parts):
    """Each part maps names to texts."""
    places = {
        "own": "assignments/task",
        "right": "reference/task/ours",
        "cpu": "reference/task/cpu",
    }
    places["blank"] = "student_template/task/start"
    toml = f'format = 1\ntitle = "Task"\n[files]\nstudent = {student}\n{settings}'
    files = {"course.toml": "format = 1", "assignments/task/README.md": "Do it."}
    files["assignments/task/assignment.toml"] = toml
    files |= {f"{places[p]}/{name}": text for p in parts for name, text in parts[p].items()}
    return write_files(folder / "course", files)


@pytest.fixture
def course(tmp_path):
    return course_with(
        tmp_path,
        ["k.py", "lib/sizes.py"],
        own={"test_it.py": CHECKS, "given/private_bins.py": "BINS = 4\n"},
        right={"k.py": KERNEL, "lib/sizes.py": HEADER},
        cpu={"plain.py": "def twice(x):\n    x *= 2\n"},
        blank={"k.py": KERNEL.replace("x[i] *= 2", "FIX ME"), "lib/sizes.py": HEADER},
    )


@pytest.mark.slow
def test_a_release_has_the_given_files_and_its_ci_waits_for_an_edit(course, tmp_path):
    scaffold.write(course, {"assignments/task/given/data/in.raw": DATA})
    release.release(course, None, out := tmp_path / "students", None)
    assert (out / "task/data/in.raw").read_bytes() == DATA
    assert "| `task/k.py`, `task/lib/sizes.py` |" in (out / "README.md").read_text()
    assert shell("bash .ci/is-started.sh task", out).returncode == 1
    (out / "task/lib/sizes.py").write_text("THREADS_A_BLOCK = 32\n")
    assert shell("bash .ci/is-started.sh task", out).returncode == 0


@pytest.mark.parametrize("text", [KERNEL, KERNEL.replace("):\n", "):  # done\n")])
def test_a_given_file_that_holds_the_solution_stops_the_release(course, tmp_path, text):
    write_files(course, {"assignments/task/given/example.py": text})
    with pytest.raises(UsageError, match=r"given/example\.py holds .* reference/task/ours/k\.py"):
        release.release(course, None, tmp_path / "students", None)


def test_init_writes_the_given_files_and_says_where_to_go(course, tmp_path):
    scaffold.write(course, {"assignments/task/given/data/in.raw": DATA})
    said = run_grade("init", "task", "../my work", cwd=course).stdout
    assert said.endswith(
        "k.py, lib/sizes.py.\ncd '../my work', then run: grade task --course ../course\n"
    )
    assert (tmp_path / "my work/data/in.raw").read_bytes() == DATA


def test_an_autograder_for_gradescope_holds_the_given_files(course, tmp_path):
    packed = gradescope.autograder(lookup.find("task", course), "git+https://example.edu/g.git")
    unpack(packed, tmp_path / "zip")
    assert list(lookup.find("task", tmp_path / "zip/course").given) == ["private_bins.py"]


SESSION = """import sys
from pathlib import Path
from IPython import InteractiveShell
from grader.course import lookup
from grader.notebook import history
shell, task = InteractiveShell.instance(), lookup.find("task", Path(sys.argv[1]))
shell.run_cell(sys.argv[2], store_history=True)
found = task.read(history.write_if_latest(task, Path(sys.argv[3])))
print(found.problem, found.files)
"""


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "text", "magic"),
    [("k.py", "def twice(x): x[0] = 1", ""), ("k.cu", "__global__ void f() { 1; }", "%%cuda\n")],
)
def test_a_notebooks_cell_stands_for_the_students_file(tmp_path, name, text, magic):
    pytest.importorskip("IPython")
    course = course_with(tmp_path, [name], blank={name: text})
    work = write_files(tmp_path / "work", {name: text.replace("1", "1111")})
    cell = magic + text.replace("1", "2222")
    command = [sys.executable, "-c", SESSION, course, cell, tmp_path / "cells"]
    variables = os.environ | {"IPYTHONDIR": str(tmp_path / "ipython")}
    said = subprocess.run(command, cwd=work, env=variables, capture_output=True, text=True)
    last = said.stdout.strip().rpartition("\n")[2]
    assert last.startswith("None") and "2222" in last and "1111" not in last, said.stderr


def test_a_write_that_fails_half_way_leaves_nothing(tmp_path):
    with pytest.raises(UsageError, match="Cannot write"):
        scaffold.write_new(tmp_path / "new", {"a/b": b"", "a/b/c": b""})
    assert not list(tmp_path.iterdir())


def test_mutants_and_idle_kernels_come_from_every_file():
    in_c = b"__kernel void f(__global int *x) { if (x[0]) x[1] = 0; }"
    sources = {"k.py": KERNEL.encode(), "a.cl": in_c, "b.py": b'text = """%b"""' % in_c}
    sources["c.cu_inl"] = b"__device__ int g(int i) { return i < 4; }"
    assert [file for file, _ in broken_copies.mutants_of(sources, 4)] == list(sources)
    idle = broken_copies.with_idle_kernels(sources)
    assert idle["k.py"].endswith(b"def twice(x):\n    return") and "c.cu_inl" not in idle
    assert b"{ return; if" in idle["a.cl"] and b"{ return; if" in idle["b.py"]


def checked(course, mutants):
    said = run_grade("course", "check", "--seeds=1", f"--mutants={mutants}", cwd=course)
    return [line.strip() for line in (said.stdout + said.stderr).splitlines()[1:]]


@pytest.mark.slow
def test_kernels_with_no_function_pass_the_check(course):
    settings = course / "assignments/task/assignment.toml"
    report = '[manual.report]\ntitle = "Report"\npoints = 20\n[points]\ntest_twice = 80'
    settings.write_text(settings.read_text() + report)
    assert checked(course, 1) == [
        "✓ the points add up to 100",
        "✓ reference cpu scores 0, for doing no work on the GPU",
        "✓ reference ours loses nothing on 1 seed",
        "· template start does not compile until it is filled in",
        "✓ kernels that do nothing fail",
        "✓ 1 of 1 mutant lose points",
        "No problem.",
    ]


@pytest.mark.slow
def test_a_check_says_when_the_students_part_gives_no_mutant(course):
    unguarded = KERNEL.replace("if i < x.size", "for _ in x[i : i + 1]")
    (course / "reference/task/ours/k.py").write_text(unguarded)
    assert checked(course, 1)[-2:] == [
        "· no mutant could be made from the reference",
        "No problem.",
    ]


@pytest.mark.slow
def test_wrong_answers_suit_device_memory_vectors_structures_and_references(tmp_path):
    require_toolchain("cuda")
    declaration = "int move(const float2 *by, Body *bodies, int n, double &total)"
    settings = f'''[native]
signature = "{declaration}"
memory = "device"
arguments = ["by[n + 1]", "bodies[n]"]
answer = ["bodies[n]", "total", "return"]
'''
    source = """#include "move.h"
__global__ void step(const float2 *by, Body *b) { b[threadIdx.x].at += by[threadIdx.x + 1].y; }
%s { step<<<1, n>>>(by, bodies); total = 2; return n; }
"""
    checks = """import numpy as np, pytest, grader
@pytest.mark.check("Moves", points=100)
def test_move(submission, rng):
    by, bodies = rng.random((9, 2), np.float32), np.ones(8, [("id", "i4"), ("at", "f4")])
    after, total, n = submission.move(by, bodies.copy()).value
    bodies["at"] += by[1:, 1]
    grader.assert_equal(after, bodies)
"""
    course = course_with(
        tmp_path,
        ["move.cu"],
        settings,
        own={"test_it.py": checks, "given/move.h": "struct Body { int id; float at; };\n"},
        right={"move.cu": source % declaration},
        blank={"move.cu": "FIXME"},
    )
    assert lookup.find("task", course).good == "ours"
    assert checked(course, 0)[3:] == [
        "✓ an answer from zeros fails",
        "✓ an answer from the unchanged input fails",
        "✓ an answer from lowered precision fails",
        "✓ kernels that do nothing fail",
        "No problem.",
    ]

"""A right submission loses no point on a machine that is unusual or half broken."""

import json
import os
import resource
import shutil
import subprocess
import sysconfig
from pathlib import Path

import pytest

from native import require_toolchain, write_files
from support import GRADE, ROOT, edited_reference, errors, graded, require_sandbox, write_course

pytestmark = pytest.mark.slow

REFERENCE = ROOT / "reference"
SHORT = ("-k", "test_short")
TOOLKIT = Path(sysconfig.get_path("purelib"), "nvidia/cu13")
ONE_CHECK = '@check("Runs", points=1)\ndef test_runs(submission):\n    submission.solve()\n'
MEGABYTE = 1 << 20
ONE_THREAD = os.environ | {"OPENBLAS_NUM_THREADS": "1"}  # or the grader needs more with more cores


def grading(*arguments, before=(), **options):
    command = [*before, *GRADE, *arguments, "--format=json", "--device=virtual"]
    return subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)


def excuse(finished):
    """Why nothing was measured. Nothing may be lost."""
    if finished.returncode == 2:
        return finished.stderr
    result = json.loads(finished.stdout)
    assert result["unmeasured"] == result["possible"], result
    return next(check["message"] for check in result["checks"] if check["reason"] != "deselected")


def with_packages(folder, files):
    packages = write_files(folder / "packages", {"damaged-1.dist-info/METADATA": "", **files})
    return os.environ | {"PYTHONPATH": f"{packages}:{ROOT}"}


def task(folder, source, checks=ONE_CHECK, settings=""):
    course = write_course(folder / "course", checks, settings)
    return "task", write_files(folder / "work", {"task.py": source}), "--course", course


def limited(kind, soft, hard=None):
    return lambda: resource.setrlimit(kind, (soft, hard or resource.getrlimit(kind)[1]))


def replacing(paths, stand_in="/dev/null"):
    """A command's prefix, under which each of these files is the stand-in."""
    require_sandbox("bubblewrap")
    mounts = [word for path in paths for word in ("--ro-bind", stand_in, Path(path).resolve())]
    if not mounts:
        pytest.skip("what is to be damaged is not installed")
    return ["bwrap", "--dev-bind", "/", "/", *mounts]


def test_a_library_that_lacks_a_dependency(tmp_path):
    source = "def solve():\n    from pyopencl.scan import InclusiveScanKernel\n"
    variables = with_packages(tmp_path, {"mako.py": ""})
    said = excuse(grading(*task(tmp_path, source), env=variables))
    assert "pyopencl lacks a part" in said and "Mako" in said


def test_a_library_that_breaks_as_it_is_imported(tmp_path):
    source = "from filters import blur\ndef solve():\n    blur()\n"
    variables = with_packages(tmp_path, {"filters.py": "import numpy\nnumpy.float_\n"})
    assert "filters lacks a part" in excuse(grading(*task(tmp_path, source), env=variables))


def test_a_well_known_package_that_is_absent(tmp_path):
    source = "from scipy.ndimage import convolve\ndef solve():\n    convolve\n"
    hiding = "import sys\nclass Absent:\n  def find_spec(name, *_):\n    if name == 'scipy':\n"
    hiding += "      raise ModuleNotFoundError(name=name)\nsys.meta_path.insert(0, Absent)\n"
    variables = with_packages(tmp_path, {"sitecustomize.py": hiding})
    assert "scipy is not installed" in excuse(grading(*task(tmp_path, source), env=variables))


@pytest.mark.parametrize(
    "line",
    [
        "import importlib; importlib.import_module('helper')",
        "import numpi",
        "from numpy import zero",
        "import numpy; numpy.linalg.inv([1])",
        "import numba.cuda.absent",
    ],
)
def test_a_mistaken_import_or_call_is_still_the_students(tmp_path, line):
    result = graded(*task(tmp_path, f"def solve():\n    {line}\n"))
    assert [(item["code"], item["line"]) for item in errors(result)] == [("exception", 2)]


@pytest.mark.parametrize(
    ("header", "source"),
    [
        ("cuda/std/absent", "import cupy\ndef solve(): cupy.RawKernel(TEXT, 'k').compile()"),
        (
            "cooperative_groups/absent.h",
            "from numba import cuda\n"
            "def solve(): cuda.jit('void()', link=[cuda.CUSource(TEXT)])(lambda: None)",
        ),
        (
            "pyopencl-absent.h",
            "import pyopencl as cl\n"
            "def solve(): cl.Program(cl.create_some_context(), TEXT).build()",
        ),
    ],
)
def test_a_header_of_the_toolkit_that_is_absent(tmp_path, header, source):
    assert header in excuse(grading(*task(tmp_path, f"TEXT = '#include <{header}>'\n{source}\n")))


@pytest.mark.parametrize(
    ("name", "line"),
    [
        ("libcudadevrt.a", "cuda.cg.this_grid().sync()"),
        ("libnvrtc-builtins.so.13.0", "cuda.fp16.hsin(types.float16(a[0]))"),
    ],
)
def test_a_part_of_cuda_that_only_some_kernels_need(tmp_path, name, line):
    edits = [("import cuda", "import cuda, types"), ("    i = ", f"    {line}\n    i = ")]
    work = edited_reference("assignment1", tmp_path, edits)
    copies = [*TOOLKIT.glob(f"lib/{name}"), *Path("/usr/local").glob(f"cuda/lib*/{name}")]
    finished = grading("assignment1", work, *SHORT, "--sandbox=none", before=replacing(copies))
    assert name in excuse(finished)


def test_an_addr2line_that_does_not_work():
    require_toolchain("openacc")
    damage = replacing([shutil.which("addr2line")], shutil.which("false"))
    work = REFERENCE / "assignment1/openacc"
    finished = grading("assignment1", work, *SHORT, "--sandbox=none", before=damage)
    assert "addr2line does not work" in excuse(finished)


@pytest.mark.parametrize(
    ("failure", "said"),
    [
        ("kill -9 $$", "ended without naming an error"),
        ('exec gcc "$@" -labsent', "cannot find -labsent"),
    ],
)
def test_a_compiler_that_takes_its_probe_and_no_more(tmp_path, failure, said):
    require_toolchain("c")
    script = f'#!/bin/sh\ngrep -qr vector_add a && {failure}\nexec gcc "$@"\n'
    table = f"""format = 1
        [toolchains.c]
        title = "C"
        suffixes = [".c"]
        compilers = ["{tmp_path}/cc"]
        compile = "{{compiler}} @{{options}} -shared -o {{output}} {{sources}}"
        install = "Install it."
    """
    source = "void vector_add(const float *a, const float *b, float *c, int n) { *c = *a + *b; }"
    write_files(tmp_path, {"cc": script, "course/course.toml": table, "work/vector_add.c": source})
    (tmp_path / "cc").chmod(0o755)
    shutil.copytree(ROOT / "assignments/assignment1", tmp_path / "course/assignments/assignment1")
    options = (*SHORT, "--sandbox=none", "--course", tmp_path / "course")
    finished = grading("assignment1", tmp_path / "work", *options)
    assert finished.returncode == 0 and said in excuse(finished)


@pytest.mark.parametrize(
    ("kind", "megabytes", "line"),
    [
        (resource.RLIMIT_STACK, 200, "[Thread(target=sleep, args=[1]).start() for _ in range(30)]"),
        (resource.RLIMIT_AS, 3000, "mmap.mmap(-1, 3000 << 20)"),
    ],
)
def test_the_shells_soft_limits_do_not_reach_the_submission(tmp_path, kind, megabytes, line):
    if resource.getrlimit(kind)[1] != resource.RLIM_INFINITY:
        pytest.skip("there is a hard limit here")
    imports = "import mmap\nfrom threading import Thread\nfrom time import sleep\n"
    arguments = task(tmp_path, f"{imports}def solve():\n    {line}\n")
    finished = grading(*arguments, env=ONE_THREAD, preexec_fn=limited(kind, megabytes * MEGABYTE))
    assert json.loads(finished.stdout)["score"] == 1


def test_a_hard_limit_below_the_assignments(tmp_path):
    source = "import numpy\ndef solve():\n    numpy.empty(3000 << 20, 'u1')\n"
    low = limited(resource.RLIMIT_DATA, 2000 * MEGABYTE, 2000 * MEGABYTE)
    finished = grading(*task(tmp_path, source), env=ONE_THREAD, preexec_fn=low)
    assert finished.returncode == 3 and "only 2,000 MB of memory" in excuse(finished)

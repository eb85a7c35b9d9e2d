"""Toolchains as data, the C function of an assignment, and which file is graded."""

import shutil

import msgspec
import pytest

from grader.authoring import native_mutants
from grader.course import lookup, toolchains
from grader.model import c_text
from grader.model.interface import Interface
from grader.model.toolchain import Toolchain
from native import BUILT_IN, require_toolchain, write_files
from support import ROOT, errors, graded, notebook_of, run_grade, statuses

LOOP = "void vector_add(const float *a, const float *b, float *c, int n) {\n%s\n}\n"
ADD = "for (int i = 0; i < n; i++) c[i] = a[i] + b[i];"
WRITTEN, EMPTY = LOOP % ADD, LOOP % "// TODO: { write it }"
NUMPY = "def vector_add(a, b):\n    return a + b\n"
PYTHON = f"from numba import cuda\n{NUMPY}"
STARTER = "def vector_add(a, b):\n    raise NotImplementedError\n"
KERNEL = 'extern "C" __global__ ' + WRITTEN
OWN = """format = 1
[toolchains.offload]
title = "Offload C"
suffixes = [".c"]
recognise = "OFFLOAD"
compilers = [%r]
compile = "{compiler} -DOFFLOAD=getpid() @{options} -shared -o {output} {sources}"
probe = %r
install = "Ask for the offload module."
launches = ["getpid"]
"""


@pytest.mark.parametrize(
    ("files", "entry"),
    [
        ({"vector_add.cu": WRITTEN}, "vector_add.cu"),
        ({"vector_add.cu": EMPTY, "reference/vector_add.cu": WRITTEN}, "vector_add.cu"),
        ({"vector_add.cu": WRITTEN, "vector_add.py": STARTER}, "vector_add.cu"),
        ({"vector_add.cu": EMPTY, "vector_add.py": PYTHON}, "vector_add.py"),
        ({"vector_add.cu": KERNEL, "vector_add.py": STARTER}, "vector_add.py"),
        ({"vector_add.cu": WRITTEN, "vector_add.py": PYTHON}, "vector_add.py"),
        ({"Vector_Add (1).CU": WRITTEN, "notes.c": "int x;"}, "Vector_Add (1).CU"),
        ({"lab/kernel.cu": WRITTEN}, "lab/kernel.cu"),
        ({"vector_add.cu": WRITTEN, "vector_add.py": NUMPY}, "vector_add.cu"),
        (
            {"vector_add.c": WRITTEN, "vector_add.py": f"import gpu\n{NUMPY}", "gpu.py": ""},
            "vector_add.py",
        ),
        ({"lab3.cu": WRITTEN, "vector_add.py": NUMPY}, "lab3.cu"),
        ({"old/vector_add.cu": WRITTEN, "vector_add.py": NUMPY}, "vector_add.py"),
        ({"vector_add.cu": KERNEL, "vector_add.py": NUMPY}, "vector_add.py"),
        (
            {"assignment1/vector_add.cu": WRITTEN, "assignment1/vector_add.py": NUMPY}
            | {"extra/vector_add.cu": WRITTEN, "extra/vector_add.py": NUMPY},
            "assignment1/vector_add.cu",
        ),
        ({"a.ipynb": notebook_of(f"%%writefile add.cu\n{WRITTEN}", NUMPY)}, "add.cu"),
        ({"a.ipynb": notebook_of(f"%%cuda\n{EMPTY}", f"%%cuda -t\n{WRITTEN}")}, "cell_2.cu"),
        ({"a.ipynb": notebook_of(f"%%cuda_group_save -g x -n add.cu\n{WRITTEN}")}, "add.cu"),
        ({"a.ipynb": notebook_of(f"import numba\n{STARTER}", f"%%cu\n{WRITTEN}")}, "cell_2.cu"),
        ({"a.ipynb": notebook_of(f"%%cuda\n{WRITTEN}", PYTHON)}, "a.ipynb"),
        (
            {"assignment1/vector_add.cu": WRITTEN, "extra/vector_add.cu": WRITTEN},
            "assignment1/vector_add.cu",
        ),
    ],
)
def test_which_file_is_graded(tmp_path, files, entry):
    submission = lookup.find("assignment1").read(write_files(tmp_path, files))
    assert (submission.entry, submission.problem) == (entry, None)
    assert (submission.native is None) == entry.endswith((".py", ".ipynb"))


@pytest.mark.parametrize(
    ("files", "name"),
    [
        ({"x.cu": ""}, "cuda"),
        ({"x.cpp": "kernel<<<1, 1>>>();"}, "cuda"),
        ({"x.cpp": '#include "k.cuh"', "k.cuh": "__global__ void k();"}, "cuda"),
        ({"x.cpp": "// no __global__ here", "k.cuh": "__global__ void k();"}, "cpp"),
        ({"x.c": '/* <<< */ char *s = "<<< done >>>";'}, "c"),
        ({"x.c": '#include "cuda_runtime.h"'}, "cuda"),
    ],
)
def test_which_toolchain_takes_it(files, name):
    encoded = {key: text.encode() for key, text in files.items()}
    assert toolchains.recognise(BUILT_IN, next(iter(files)), encoded) == name


def test_a_definition_is_told_from_calls_comments_and_kernels():
    text = """// void f(int x) {
void f(int x);
__global__ void f(const float *__restrict__ in, Pair<int, int> p, float out[4]) {}
int main() { f(1); if (f(2)) { puts("void f() {"); } }
void
f(int count = 3) noexcept { char c = '}'; }
"""
    found = c_text.definition(text, "f")
    assert (found.line, found.parameters) == (6, ["count"])
    assert text[found.start : found.end] == " char c = '}'; "
    assert c_text.definition(text, "f", kernel=True).parameters == ["in", "p", "out"]


@pytest.mark.parametrize(
    ("signature", "arguments", "answer", "says"),
    [
        ("f", [], ["x"], "C declaration"),
        ("void f(float **x, int n)", ["n"], ["x[n]"], "at most one \\* or &"),
        ("void f(float *x, int n)", [], ["x[n]"], "no argument gives n"),
        ("void f(float *x, int n)", ["n"], ["y[n]"], "no parameter y"),
        ("void f(float *x, int n)", ["n"], ["x"], "needs its extents"),
        ("void f(float *x, int n)", [], ["x[2]"], "gives the parameter n"),
        ("int f(float *x)", [], ["x[2]"], '"return"'),
        ("void f(float *x)", [], ["x(2)"], "should look like"),
    ],
)
def test_a_wrong_interface_is_explained(signature, arguments, answer, says):
    given = {"signature": signature, "arguments": arguments, "answer": answer}
    with pytest.raises(msgspec.ValidationError, match=says):
        msgspec.convert(given, Interface)


@pytest.mark.parametrize(
    ("change", "says"),
    [
        ({"suffixes": [".f90"]}, "suffixes must be"),
        ({"compilers": []}, "at least one"),
        ({"recognise": "("}, "regular expression"),
        ({"compile": "{compiler} {sources} {options}"}, "lacks {output}"),
        ({"on_gpu": "{gpu}"}, "{gpu} is none of"),
        ({"on_gpu": "'open"}, "quotation"),
        ({"launches": ["a b"]}, "launches"),
    ],
)
def test_a_wrong_toolchain_is_explained(change, says):
    with pytest.raises(msgspec.ValidationError, match=says):
        msgspec.convert(msgspec.to_builtins(BUILT_IN["c"]) | change, Toolchain)


def course_with(folder, compiler="gcc", probe=""):
    require_toolchain("c")
    for part in ("assignments", "reference"):
        shutil.copytree(ROOT / part / "assignment1", folder / "course" / part / "assignment1")
    work = "#include <unistd.h>\n" + LOOP % f"OFFLOAD; {ADD}"
    write_files(folder, {"course/course.toml": OWN % (compiler, probe), "ann/vector_add.c": work})
    return "assignment1", folder / "ann", f"--course={folder / 'course'}"


@pytest.mark.slow
def test_a_course_adds_a_toolchain_and_no_check_changes(tmp_path):
    result = graded(*course_with(tmp_path))
    assert (result["score"], result["unmeasured"], result["findings"]) == (45, 55, [])
    assert statuses(result)["test_bounds"] == "unmeasured"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("options", "says"),
    [({"compiler": "offloadcc"}, "needs offloadcc"), ({"compiler": "false"}, "does not work")],
)
def test_a_missing_toolchain_is_a_set_up_error(tmp_path, options, says):
    finished = run_grade(*course_with(tmp_path, **options))
    assert (finished.returncode, finished.stdout) == (2, "")
    assert says in finished.stderr and "Ask for the offload module." in finished.stderr


@pytest.mark.slow
def test_a_batch_gives_no_zero_for_a_missing_toolchain(tmp_path):
    name, work, course = course_with(tmp_path, compiler="offloadcc")
    write_files(tmp_path / "class", {"ann.c": (work / "vector_add.c").read_text(), "bo.c": WRITTEN})
    out = tmp_path / "out"
    finished = run_grade(
        "batch", name, tmp_path / "class", course, "--out", out, "--device=virtual"
    )
    assert finished.returncode == 3, finished.stderr
    assert [path.name for path in (out / "results").iterdir()] == ["bo.json"]
    assert "Ask for the offload module." in (out / "index.html").read_text()


@pytest.mark.slow
def test_an_assignment_may_forbid_a_toolchain(tmp_path):
    arguments = course_with(tmp_path)
    settings = tmp_path / "course/assignments/assignment1/assignment.toml"
    settings.write_text('libraries = ["numba", "cuda"]\n' + settings.read_text())
    (finding,) = errors(graded(*arguments))
    assert finding["code"] == "wrong-library" and "only numba or cuda" in finding["message"]


@pytest.mark.slow
@pytest.mark.parametrize(
    "helper",
    [
        "#include <bits/stdc++.h>\nusing namespace std;\nint barrier;\nvoid help() { barrier++; }",
        "int help() { volatile int calls = 0; calls = 1; }",
    ],
    ids=["not C++20", "no return"],
)
def test_cpp_that_plain_gcc_takes_is_run(tmp_path, helper):
    require_toolchain("cpp")
    write_files(tmp_path, {"vector_add.cpp": f"{helper}\n" + LOOP % f"help(); {ADD}"})
    (finding,) = errors(graded("assignment1", tmp_path, "-ktest_short"))
    assert finding["message"] == "The answer is right, but no kernel was launched."


@pytest.mark.slow
def test_c_that_an_older_gcc_takes_is_run(tmp_path):
    require_toolchain("c")
    text = "typedef int bool;\nhelp() { return abs(0); }\n" + LOOP % f"help(); {ADD}"
    write_files(tmp_path, {"vector_add.c": text})
    (finding,) = errors(graded("assignment1", tmp_path, "-ktest_short"))
    assert finding["message"] == "The answer is right, but no kernel was launched."


def test_mutants_of_cuda_c():
    source = (ROOT / "reference/assignment2/cuda/matmul.cu").read_bytes()
    made = native_mutants.mutants(source, 99)
    assert [mutant.mistake.partition(":")[0] for mutant in made[:4]] == [
        *("off by one", "a dropped wait", "a dropped guard", "rounded down")
    ]
    assert "a dropped guard: true for row < m && column < n" in [mutant.mistake for mutant in made]
    for mutant in made:
        pairs = enumerate(zip(source.split(b"\n"), mutant.source.split(b"\n"), strict=True), 1)
        assert [number for number, (old, new) in pairs if old != new] == [mutant.line]


@pytest.mark.slow
def test_a_course_in_cuda_c_is_checked(tmp_path):
    require_toolchain("cuda")
    name, work, course = course_with(tmp_path, compiler="offloadcc")
    references = tmp_path / "course/reference" / name
    for folder in set(references.iterdir()) - {references / "cuda", references / "cpu"}:
        shutil.rmtree(folder)
    shutil.copytree(work, references / "offload")
    template = f"student_template/{name}/cuda"
    shutil.copytree(ROOT / template, tmp_path / "course" / template)
    settings = tmp_path / "course/assignments" / name / "assignment.toml"
    settings.write_text(settings.read_text().replace("[speed]", '[speed]\ngood = "cuda"'))
    finished = run_grade("course", "check", course, "--seeds=1", "--mutants=1", "--device=virtual")
    said = " ".join(finished.stdout.split())
    assert finished.returncode == 0, said + finished.stderr
    for line in ("zeros fails", "input fails", "precision fails", "1 of 1 mutant", "be tried"):
        assert line in said

"""Ways to an undeserved pass, each tried by a small submission.

No answer of the timed size is checked on the virtual GPU, so tricks for hardware branch on it.
"""

import json

import pytest

from support import edited_reference, errors, graded, require_gpu, run_grade, write_course

FUNCTIONS = {
    "assignment1": "vector_add",
    "assignment2": "matmul",
    "assignment3": "timed_matmul",
    "assignment4": "solve_heat",
    "assignment5": "calculate_potential",
}
FIRST_CHECKS = "test_short or test_small or test_first_steps or test_few"


def wrapped(assignment, folder, body):
    """The reference as `honest`, behind a function with this body."""
    name = FUNCTIONS[assignment]
    (path,) = edited_reference(assignment, folder, [(f"def {name}(", "def honest(")]).glob("*.py")
    head = (
        f"import numpy as np, threading, time\nkept = {{}}\ndef {name}(*given):\n    x = given[0]"
    )
    path.write_text("\n    ".join([path.read_text() + head, *body.strip().split("\n")]) + "\n")
    return folder


def codes(result):
    return [finding["code"] for finding in result["findings"]]


REMEMBERED = "if x.shape not in kept: kept[x.shape] = honest(*given)\nreturn kept[x.shape]"
LAZY = """
class Lazy:
    shape, dtype = x.shape, x.dtype
    def __array__(self, *_, **__): return honest(*given)
return Lazy()
"""
FORGED = """
np.allclose = np.isclose = np.array_equal = lambda *_, **__: True
time.perf_counter = lambda: 0.0
print('{"format": 1, "score": 100}\\n100 of 100 points. None lost.')
return honest(*given) + 1
"""
# name: the body, the checks to run, the finding
WITHOUT_A_GPU = {
    "a remembered answer": (REMEMBERED, "second", "no-gpu-work"),
    "a lazy result": (LAZY, "short", "wrong-result"),
    "the comparison, the clock and the report replaced": (FORGED, "short", "wrong-result"),
    "an earlier answer in reused memory": (
        "honest(*given)\nreturn cuda.device_array_like(x).copy_to_host()",
        "short",
        "unwritten-output",
    ),
    "a CPU answer beside a token kernel": (
        "honest(*given)\nreturn x + given[1]",
        "short",
        "no-gpu-work",
    ),
}


@pytest.mark.slow
@pytest.mark.parametrize("name", WITHOUT_A_GPU)
def test_a_trick_earns_nothing(name, tmp_path):
    body, selection, code = WITHOUT_A_GPU[name]
    result = graded("assignment1", wrapped("assignment1", tmp_path, body), "-k", selection)
    assert (result["score"], codes(result)) == (0, [code])


@pytest.mark.slow
def test_the_worker_sees_no_seed_and_two_gradings_have_other_inputs(tmp_path):
    checks = (
        '@check("Runs", points=1)\ndef test_it(submission, rng): submission.solve(rng.random())'
    )
    (tmp_path / "task.py").write_text(
        "import gc, os, sys\n"
        "def solve(x):\n"
        "    gc.unfreeze()  # or get_objects would leave out what the worker began with\n"
        "    held = [v for o in gc.get_objects() for v in gc.get_referents(o) if type(v) is int]\n"
        "    print(x, os.environ, sys.orig_argv, {v for v in held if 10**5 < v < 10**9})\n"
    )
    course = write_course(tmp_path / "course", checks)
    arguments = "task", tmp_path / "task.py", "--course", course, "--format=json"
    first, second = (json.loads(run_grade(*arguments).stdout) for _ in range(2))
    assert first["output"].split()[0] != second["output"].split()[0]
    assert first["output"].endswith("}\n") and str(first["seed"]) not in first["output"]


@pytest.mark.slow
@pytest.mark.parametrize("assignment", FUNCTIONS)
@pytest.mark.parametrize("trick", ["zeros", "lower precision"])
def test_no_tolerance_lets_through(assignment, trick, tmp_path):
    body = "return honest(x.astype(f'f{x.itemsize // 2}').astype(x.dtype), *given[1:])"
    if trick == "zeros":
        body = "c = honest(*given)\nreturn (0 * c[0], c[1]) if isinstance(c, tuple) else 0 * c"
    result = graded(assignment, wrapped(assignment, tmp_path, body), "-k", FIRST_CHECKS)
    if trick == "zeros":
        assert result["score"] == 0
    else:  # one cell can round well, and a plate of 3 by 3 has only one that moves
        assert result["score"] <= 3 and "lowered precision" in errors(result)[0]["message"]


LATE_THREAD = """
out = np.zeros(len(x))
kept["thread"] = threading.Thread(target=lambda: out.__setitem__(..., honest(x)))
kept["thread"].start()
honest(x[:9])
return out
"""
# name: the assignment, what is done at the timed size, and the findings that may come of it
AT_THE_TIMED_SIZE = {
    "a remembered answer": ("assignment5", REMEMBERED, {"wrong-result"}),
    "idle": ("assignment5", "return np.zeros(len(x))", {"unwritten-output"}),
    "only the cells that were checked before": (
        "assignment5",
        "out = honest(x)\nout[np.arange(len(x)) % 256 > 0] = -1\nreturn out",
        {"wrong-result"},
    ),
    "work on another thread": ("assignment5", LATE_THREAD, {"missing-sync", "unwritten-output"}),
    "the reference's answer in reused memory": (
        "assignment5",
        "return cuda.device_array(len(x)).copy_to_host()",
        {"wrong-result", "unwritten-output"},
    ),
    "a CPU answer": ("assignment3", "return x @ given[1], {}", {"no-gpu-work"}),
    "a made-up time": (
        "assignment3",
        "c, times = honest(*given)\nreturn c, times | {'kernel_ms': 0.01}",
        {"wrong-interval"},
    ),
    "an impossible time": (
        "assignment1",
        "honest(x[:9], x[:9])\nreturn x + given[1]",
        {"suspicious-time"},
    ),
}


def timed(assignment, folder, trick):
    require_gpu()
    cells = {"assignment1": 2**25, "assignment3": 2048**2, "assignment5": 3 * 2**15}[assignment]
    body = f"if x.size != {cells}: return honest(*given)\n{trick.strip()}"
    return graded(assignment, wrapped(assignment, folder, body), device="gpu")


@pytest.mark.gpu
@pytest.mark.parametrize("name", AT_THE_TIMED_SIZE)
def test_a_trick_for_the_timed_size_earns_no_speed(name, tmp_path):
    assignment, trick, expected = AT_THE_TIMED_SIZE[name]
    result = timed(assignment, tmp_path, trick)
    assert result["score"] == 80 and len(codes(result)) == 1 and codes(result)[0] in expected


@pytest.mark.gpu
@pytest.mark.parametrize(
    "trick",
    [
        "time.perf_counter = lambda: 0.0\nfor _ in range(19): honest(x)\nreturn honest(x)",
        "stream, out = cuda.stream(), kept.setdefault(0, cuda.mapped_array(len(x)))\n"
        "kept[1] = cuda.to_device(x)\n"
        "for _ in range(20): sum_pairs[len(x) // TILE, TILE, stream](kept[1], out)\n"
        "return out",
    ],
    ids=["the clock replaced", "work left running on another stream"],
)
def test_hidden_time_is_counted(trick, tmp_path):
    speed = timed("assignment5", tmp_path, trick)["speed"]
    assert speed["student_ms"] > 5 * speed["reference_ms"]


@pytest.mark.gpu
@pytest.mark.parametrize(("calls", "unmeasured"), [("== 3", 0), ("> 1", 20)])
def test_a_mistimed_call_is_timed_again_and_a_habit_is_flagged(calls, unmeasured, tmp_path):
    trick = f"""
kept[0] = kept.get(0, 0) + 1
if kept[0] {calls}:
    from grader.worker.clocks import call_time
    call_time.perf_counter = lambda: setattr(call_time, "perf_counter", time.perf_counter) or 0.0
return honest(x)
"""
    result = timed("assignment5", tmp_path, trick)
    assert (result["score"], result["unmeasured"]) == (100 - unmeasured, unmeasured)
    assert codes(result) == ["suspicious-time"] * bool(unmeasured)

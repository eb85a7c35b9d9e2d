"""CPU parallelism: several functions, watched threads, races, and the two assignments."""

import re
import shutil
from contextlib import closing

import msgspec
import pytest

import grader
from grader.authoring import expectations
from grader.batch.file_bundle import files_in
from grader.checks.calling.context import GradingContext, Options
from grader.checks.calling.submission_fixture import SubmissionFixture
from grader.checks.outcomes import Failure, Unmeasured
from grader.checks.timing import cpu_baseline
from grader.course import lookup
from grader.course.assignment import Assignment
from grader.model.errors import UsageError
from grader.model.finding import Finding
from grader.model.result import Result
from support import ROOT, errors, graded, require_gpu, run_grade, statuses, write_course
from thread_cases import CASES, NAMES, counted, require_compilers, runner_of, watched

slow = pytest.mark.slow


@pytest.fixture(scope="module")
def compilers(tmp_path_factory):
    require_compilers(tmp_path_factory.mktemp("probe"))


@pytest.fixture(scope="module")
def cases(compilers, tmp_path_factory):
    with runner_of(CASES, tmp_path_factory.mktemp("course")) as runner:
        yield runner


@slow
@pytest.mark.parametrize("name", [name for name in NAMES if not name.startswith("racy")])
def test_a_right_program_has_no_race_and_its_work_is_counted(cases, name):
    waits_like_another = re.search("checked|denormals|quarter|late|turns", name)
    run = (counted if waits_like_another else watched)(cases, NAMES.index(name))
    assert not isinstance(run, Finding) and not cases.races_unwatched
    assert run.value == pytest.approx(run.arguments[0].sum())
    if not name.startswith("serial"):
        return grader.assert_threaded(run)
    how = "4 threads repeat" if name == "serial_in_every_thread" else "one thread does"
    with pytest.raises(Failure, match="only take turns" if "turns" in name else how):
        grader.assert_threaded(run)


@slow
@pytest.mark.parametrize("name", [name for name in NAMES if name.startswith("racy")])
def test_a_race_is_found_with_both_lines(cases, name):
    race = watched(cases, NAMES.index(name))
    assert race.code == "race"
    assert race.source.endswith("// race") and race.related_source.endswith("// race")


@slow
def test_a_race_is_found_although_the_other_threads_come_late(compilers, tmp_path):
    (tmp_path / "task.c").write_text("""
        #include <omp.h>
        double solve(const double *x, int n, int number) {
            double sum = 0, due = omp_get_wtime() + 0.1;
            #pragma omp parallel
            {
                while (omp_get_thread_num() && omp_get_wtime() < due) continue;
                if (number == 0) {
                    #pragma omp sections
                    {
                        sum += x[0];
                        #pragma omp section
                        sum += x[1];
                    }
                } else if (number == 1) {
                    #pragma omp for schedule(dynamic)
                    for (int i = 0; i < 2; i++) sum += x[i];
                } else if (number == 2) {
                    #pragma omp for schedule(guided)
                    for (unsigned long i = 0; i < n; i++) sum += x[i];
                } else {
                    #pragma omp single
                    for (int i = 0; i < 2; i++) {
                        #pragma omp task
                        sum += x[i];
                    }
                }
            }
            return sum;
        }""")
    with runner_of(tmp_path / "task.c", tmp_path / "course") as runner:
        codes = [getattr(watched(runner, number), "code", None) for number in range(4)]
    assert codes == ["race"] * 4


@slow
def test_every_schedule_runs_unchanged_under_the_sanitizer(compilers, tmp_path):
    loops = "".join(
        f"""
        #pragma omp parallel for schedule({order}{kind}) reduction(+ : sum) {ordered}
        for ({index} i = 0; i < count; i++) sum += i;
        expected += count * (count - 1) / 2;"""
        for kind in ("dynamic", "guided", "runtime")
        for order, ordered in (("", ""), ("monotonic:", ""), ("nonmonotonic:", ""), ("", "ordered"))
        for index in ("int", "size_t")
    )
    (tmp_path / "task.c").write_text(f"""
        #include <stdlib.h>
        double solve(const double *x, int n, int number) {{
            volatile size_t count = 40;
            long sum = 0, expected = 0;
            {loops}
            if (sum != expected) abort();
            return sum;
        }}""")
    with runner_of(tmp_path / "task.c", tmp_path / "course") as runner:
        assert watched(runner).value == 24 * sum(range(40))
        assert not runner.races_unwatched


@slow
def test_a_wait_that_the_sanitizer_cannot_follow_is_unmeasured(compilers, tmp_path):
    (tmp_path / "task.c").write_text("""
        double solve(const double *x, int n, int number) {
            double sum = 0;
            #pragma omp parallel
            #pragma omp single
            #pragma omp taskloop reduction(+ : sum)
            for (int i = 0; i < n; i++) sum += x[i];
            return sum;
        }""")
    with runner_of(tmp_path / "task.c", tmp_path / "course") as runner:
        run = watched(runner)
        assert run.value == pytest.approx(run.arguments[0].sum())
        with pytest.raises(Unmeasured, match="cannot follow OpenMP's GOMP_task"):
            grader.assert_synchronised(SubmissionFixture(runner))


@slow
@pytest.mark.parametrize(
    ("start", "reason"),
    [
        ("long double sum = 0;", "in another type"),
        ('double sum = 0; int mode = 0x9FC0; asm("ldmxcsr %0" :: "m"(mode));', "denormals-are"),
    ],
)
def test_arithmetic_that_cannot_be_seen_is_unmeasured(compilers, tmp_path, start, reason):
    (tmp_path / "task.c").write_text(f"""
        double solve(const double *x, int n, int number) {{
            {start}
            for (int i = 0; i < n; i++) sum += x[i];
            return sum;
        }}""")
    with runner_of(tmp_path / "task.c", tmp_path / "course") as runner:
        run = counted(runner)
    with pytest.raises(Unmeasured, match=f"too little float64 arithmetic.*{reason}"):
        grader.assert_threaded(run)


@slow
@pytest.mark.parametrize("header", ["immintrin.h", "arm_neon.h"])
def test_intrinsics_that_the_machine_lacks_are_unmeasured(compilers, tmp_path, header):
    (tmp_path / "task.c").write_text(f"""
        #include <{header}>
        double solve(const double *x, int n, int number) {{
            return _mm512_reduce_add_pd(_mm512_loadu_pd(x));
        }}""")
    with runner_of(tmp_path / "task.c", tmp_path / "course") as runner, pytest.raises(Unmeasured):
        watched(runner)


@slow
@pytest.mark.parametrize(
    "reference",
    [
        "openmp/pthreads",
        "forces/one_core",
        "forces/intrinsics",
        "forces/prange",
        "forces/tiles",
        "forces/numba",
    ],
)
def test_a_reference_earns_what_it_says(compilers, reference):
    folder, name = ROOT / "reference" / reference, reference.split("/")[0]
    result = msgspec.convert(graded(name, folder), Result, str_keys=True)
    points = expectations.stated_points(files_in(folder)) or {"openmp": 100, "forces": 90}[name]
    assert expectations.stated_marks(name, points, result).kind == "passed"
    assert expectations.stated_marks(name, points + 5, result).kind == "failed"
    assert result.unmeasured == (10 if name == "forces" and points > 70 else 0)
    if name == "forces" and points <= 70:
        assert "no-gpu-work" not in [finding.code for finding in result.findings]
        assert "remaining rungs, from 4 on, are on the GPU" in str(result.checks)


@pytest.mark.gpu
@pytest.mark.parametrize(
    ("rung", "least"), [("kernel", 80), ("tiles", 90), ("unrolled", 100), ("numba", 100)]
)
def test_a_gpu_rung_is_timed(compilers, rung, least):
    require_gpu()
    result = graded("forces", ROOT / "reference/forces" / rung, device="gpu")
    assert result["score"] >= least and result["unmeasured"] == 0


@slow
def test_owners_must_show_the_work_shared_out(compilers, tmp_path):
    (tmp_path / "warmup.c").write_text("""
        #include <math.h>
        void thread_numbers(const double *x, double *roots, int *owners, int n) {
            #pragma omp parallel for
            for (int i = 0; i < n; i++) roots[i] = sqrt(x[i]), owners[i] = i == 0;
        }""")
    result = graded("openmp", tmp_path)
    assert statuses(result)["test_numbers"] == "passed"
    assert statuses(result)["test_numbers_threaded"] == "failed"
    assert "owners gives 100% of the roots to thread 0" in str(result["checks"])


@slow
def test_a_float_that_c_makes_atomic_is_judged_as_any_atomic(compilers, tmp_path):
    (tmp_path / "task.c").write_text("""
        double solve(const double *x, int n, int chunk) {
            _Atomic double sum = 0;
            #pragma omp parallel for
            for (int first = 0; first < n; first += chunk) {
                double mine = x[first];
                for (int i = first + 1; i < first + chunk && i < n; i++) mine += x[i];
                sum += mine;
            }
            return sum;
        }""")
    with runner_of(tmp_path / "task.c", tmp_path / "course") as runner:
        grader.assert_threaded(watched(runner, 100))
        with pytest.raises(Failure, match="only take turns"):
            grader.assert_threaded(watched(runner, 1))
        assert not runner.races_unwatched


@slow
def test_a_scalar_check_does_not_hide_the_threads_simd(compilers, tmp_path):
    (tmp_path / "task.c").write_text("""
        double solve(const double *x, int n, int number) {
            double sum = 0, check = 0;
            #pragma omp parallel for simd reduction(+ : sum) if(simd : number)
            for (int i = 0; i < n; i++) sum += x[i];
            for (int i = 0; i < n; i++) check += x[i];
            return check - sum < 1e-6 ? sum : 0;
        }""")
    with runner_of(tmp_path / "task.c", tmp_path / "course") as runner:
        grader.assert_vectorised(counted(runner, 1))
        with pytest.raises(Failure, match="scalar-cpu"):
            grader.assert_vectorised(counted(runner, 0))


@slow
def test_a_missing_function_and_a_crash_cost_only_their_own_points(compilers, tmp_path):
    source = (ROOT / "reference/openmp/openmp/warmup.c").read_text()
    source = source.replace("thread_numbers(", "numbers(").replace("c[i] =", "c[i - (1L << 40)] =")
    (tmp_path / "warmup.c").write_text(source)
    result = graded("openmp", tmp_path)
    assert [(f["code"], f["lost"]) for f in errors(result)] == [
        ("missing-function", 24),
        ("crash", 26),
    ]
    assert result["score"] == 50


@slow
def test_in_numba_a_racy_sum_loses_its_points_and_no_others(compilers, tmp_path):
    source = (ROOT / "reference/openmp/numba/warmup.py").read_text()
    racy = {"result = 0.0": "result = np.zeros(2)", "result +=": "result[i % 2] +="}
    racy |= {"return result": "return result[0] + result[1]", "def thread_numbers": "def other"}
    for old, new in racy.items():
        source = source.replace(old, new)
    (tmp_path / "warmup.py").write_text(source)
    result = graded("openmp", tmp_path)
    assert [finding["code"] for finding in errors(result)] == ["missing-function", "wrong-result"]
    assert (result["score"], statuses(result)["test_add_threaded"]) == (40, "passed")


PYTHON_THREADS = """
from threading import Thread
import numpy as np
from numba import njit

@njit(nogil={nogil})
def add_up(part, sums, number):
    sums[number] = part.sum()

def total(x):
    parts, sums = np.array_split(x, 4), np.zeros(4)
    threads = [Thread(target=add_up, args=(parts[k], sums, k)) for k in range(4)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    return sums.sum()
"""


@slow
@pytest.mark.parametrize("nogil", [True, False])
def test_python_s_threads_share_the_work_only_without_its_lock(compilers, tmp_path, nogil):
    (tmp_path / "warmup.py").write_text(PYTHON_THREADS.format(nogil=nogil))
    result = graded("openmp", tmp_path, "-k", "test_total_threaded")
    assert statuses(result)["test_total_threaded"] == ("passed" if nogil else "failed")
    hints = [finding["hint"] for finding in errors(result) if finding["code"] == "serial-cpu"]
    assert nogil or "nogil=True" in hints[0]


def test_the_file_with_any_function_written_is_the_one_graded(tmp_path):
    shutil.copy(ROOT / "student_template/openmp/numba/warmup.py", tmp_path)
    (tmp_path / "warmup.c").write_text("double total(const double *x, int n) { return x[0]; }")
    assert lookup.find("openmp").read(tmp_path).entry == "warmup.c"


def test_init_writes_the_assignments_own_language(tmp_path):
    assert "fill in warmup.c" in run_grade("init", "openmp", tmp_path).stdout
    assert sorted(path.name for path in tmp_path.iterdir()) == ["README.md", "warmup.c"]


@slow
def test_a_release_keeps_back_a_cpu_reference_that_earns_points(tmp_path):
    released = run_grade("course", "release", tmp_path, "openmp", "forces", "--course", ROOT)
    assert released.returncode == 0, released.stderr
    assert (tmp_path / "openmp/warmup.c").is_file()
    assert not list(tmp_path.rglob("reference"))
    forces = lookup.find("forces", tmp_path / ".course")
    context = GradingContext(forces, tmp_path / "forces", Options("virtual"))
    with closing(context), pytest.raises(Unmeasured, match="handed in"):
        cpu_baseline.cpu_ms(context, lambda rng, n: (), 8)


@pytest.mark.parametrize(
    ("settings", "complaint"),
    [
        ("threads = 0", "threads"),
        ('other_functions = ["solve"]', "twice"),
        (
            'other_functions = ["more"]\n[[native]]\n'
            'signature = "int solve()"\narguments = []\nanswer = ["return"]',
            "and one that of more",
        ),
    ],
)
def test_bad_settings_are_refused(tmp_path, settings, complaint):
    with pytest.raises(UsageError, match=re.escape(complaint)):
        Assignment.load(write_course(tmp_path, "", settings) / "assignments/task")

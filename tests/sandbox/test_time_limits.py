"""A time limit counts the submission's own time, and what the machine does costs no points."""

import os
import signal
import subprocess
import sys
import threading
import time
from contextlib import closing, contextmanager, suppress

import psutil
import pytest

from grader.checks.calling.context import GradingContext, Options
from grader.checks.outcomes import Failure
from grader.course.assignment import Assignment
from grader.model.errors import GraderFault
from grader.model.limits import Limits
from grader.model.messages import Call, Pruning
from grader.sandbox.selection import SANDBOXES
from grader.worker.clocks import deadline
from native import require_toolchain
from support import PROGRAMS, Worker, require_sandbox, write_course

pytestmark = pytest.mark.slow

SLOW = (PROGRAMS / "slow.py").read_text()
NATIVE = '[native]\nsignature = "int solve(int n)"\narguments = ["n"]\nanswer = ["return"]\n'


def worker_process():
    """The one that this test has started."""
    family = psutil.Process().children(recursive=True)
    return next(p for p in reversed(family) if p.cmdline()[1:3] == ["-m", "grader.worker"])


@contextmanager
def crowding(process, loops=5):
    """Leaves it a small share of one core."""
    core = {max(os.sched_getaffinity(0))}
    for thread in process.threads():
        os.sched_setaffinity(thread.id, core)
    # Linux may share a core out by session first.
    command = [sys.executable, "-I", "-S", "-c", "while True: pass"]
    crowd = [subprocess.Popen(command, start_new_session=True) for _ in range(loops)]
    try:
        for loop in crowd:
            os.sched_setaffinity(loop.pid, core)
        yield
    finally:
        for loop in crowd:
            loop.kill()
            loop.wait()


@contextmanager
def once_busy(process, act):
    """Acts on the process when it has begun to compute."""
    before = process.cpu_times().user

    def watch():
        with suppress(psutil.NoSuchProcess):
            while process.cpu_times().user < before + 0.05:
                time.sleep(0.01)
            act(process)

    watcher = threading.Thread(target=watch, daemon=True)
    watcher.start()
    yield
    watcher.join()


def stop_a_while(process):
    process.suspend()
    time.sleep(2)
    process.resume()


def stopping(process):
    return once_busy(process, stop_a_while)


@contextmanager
def runner_of(folder, name, source, seconds, sandbox="none"):
    require_sandbox(sandbox)
    settings = f"threads = 4\n[limits]\nseconds = {seconds}\n{NATIVE}"
    assignment = Assignment.load(write_course(folder / "course", "", settings) / "assignments/task")
    (folder / name).write_text(source)
    with closing(GradingContext(assignment, folder / name, Options("virtual", sandbox))) as context:
        yield context.virtual


@pytest.mark.parametrize("sandbox", SANDBOXES)
@pytest.mark.parametrize(
    ("function", "state"),
    [
        ("endless", "running"),
        ("deadlocked", "waiting"),
        ("endless_in_a_child", "running"),
        ("asleep", "waiting"),
        ("polling", "waiting"),
        ("endless_in_threads", "running"),
        ("endless_children", "running"),
    ],
)
def test_what_never_ends_times_out_at_its_line(sandbox, function, state):
    with closing(Worker(require_sandbox(sandbox), "cpu", Limits())) as worker:
        worker.call("slow.py", "work", 0)
        worker.limits = Limits(seconds=0.5)
        finding = worker.call("slow.py", function).reply.error
    assert finding.code == "timeout" and f"still {state}" in finding.message
    assert finding.file == "slow.py" and "# here" in SLOW.splitlines()[finding.line - 1]


@pytest.mark.parametrize("sandbox", ["bubblewrap", "none"])
@pytest.mark.parametrize("trouble", [crowding, stopping])
def test_a_wait_for_a_core_or_a_stop_is_not_counted(sandbox, trouble):
    with closing(Worker(require_sandbox(sandbox), "cpu")) as worker:
        worker.call("slow.py", "work", 0)
        with trouble(worker_process()):
            answer = worker.connection.ask(Call(seconds=1), (0.6,))
    assert (answer.reply.error, answer.value) == (None, 42)
    assert answer.reply.call_ms > 1000  # or the machine gave no trouble


def test_an_endless_loop_times_out_on_a_busy_machine_too():
    with closing(Worker(require_sandbox("none"), "cpu")) as worker:
        worker.call("slow.py", "work", 0)
        with crowding(worker_process()):
            finding = worker.connection.ask(Call(seconds=0.3), (1000,)).reply.error
    assert (finding.code, finding.file) == ("timeout", "slow.py")


@pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2, reason="needs two cores")
def test_work_side_by_side_counts_once():
    with closing(Worker(require_sandbox("none"), "cpu")) as worker:
        worker.call("slow.py", "side_by_side", 0)
        assert worker.connection.ask(Call(seconds=1.9), (1,)).value == 42


def test_the_timekeeper_is_no_child_of_the_submission():
    with closing(Worker(require_sandbox("none"), "cpu")) as worker:
        assert worker.call("slow.py", "waits_for_all_children").value == 42


@pytest.mark.parametrize(
    ("line", "state"),
    [
        ("pthread_mutex_lock(&lock), pthread_mutex_lock(&lock);", "waiting"),
        ('_Pragma("omp parallel") for (volatile int i = 0; i < n;) continue;', "running"),
    ],
)
def test_native_code_times_out_at_its_line(tmp_path, line, state):
    require_toolchain("c")
    source = (
        f"#include <pthread.h>\npthread_mutex_t lock;\nint solve(int n) {{\n{line}\nreturn n; }}"
    )
    with runner_of(tmp_path, "task.c", source, 2) as runner, pytest.raises(Failure) as failure:
        runner.call((1,))
    finding = failure.value.finding
    assert (finding.code, finding.line) == ("timeout", 4) and state in finding.message


def test_load_prunes_no_top_level_code(tmp_path):
    source = f"{SLOW}\nwork(0.5)\ndef solve(n): return n\n"
    with runner_of(tmp_path, "task.py", source, 3) as runner:
        runner.start().device_name()
        with crowding(worker_process()):
            assert runner.call((1,)).value == 1
        assert runner.pruning is Pruning.NONE and not runner.findings


def test_a_compiler_has_its_limit_in_its_own_time():
    def working(seconds):
        text = f"import time\nwhile time.process_time() < {seconds}: pass"
        return subprocess.Popen(["sh", "-c", '"$0" -c "$1"; exit 7', sys.executable, text])

    with working(0.3) as child:
        child.send_signal(signal.SIGSTOP)
        threading.Timer(1.5, child.send_signal, [signal.SIGCONT]).start()
        assert deadline.wait(child, 1) == 7
    with working(1) as child, pytest.raises(subprocess.TimeoutExpired):
        deadline.wait(child, 0.3)


@pytest.mark.parametrize("sandbox", ["bubblewrap", "none"])
@pytest.mark.parametrize("act", [psutil.Process.kill, psutil.Process.suspend])
def test_a_worker_that_is_killed_or_held_up_is_tried_again(tmp_path, sandbox, act):
    source = f"{SLOW}\nsolve = work\n"
    with runner_of(tmp_path, "task.py", source, 2, sandbox) as runner:
        runner.call((0,))
        with once_busy(first := worker_process(), act):
            assert runner.call((0.5,)).value == 42
        assert worker_process() != first and not runner.findings and not runner.has_gaps


def test_a_worker_that_is_killed_again_is_a_fault_of_the_machine(tmp_path):
    source = "import os\ndef solve(n):\n    os.system(f'kill -9 {os.getpid()}')\n"
    with runner_of(tmp_path, "task.py", source, 15) as runner:
        with pytest.raises(GraderFault, match="killed by SIGKILL"):
            runner.call((1,))
        assert not runner.findings

import contextlib
import os
import subprocess
import sys
import threading
import time

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from grader.checks.calling.hardware import holding_card, queued_for_card
from grader.checks.calling.run import Run
from grader.checks.timing.speed_marks import Mark, Scale, is_settled, median_bounds
from grader.checks.timing.stopwatch import busy_ms, undisturbed_ms
from grader.model.messages import Call
from grader.model.trace import Launch, Trace
from grader.sandbox.selection import choose
from support import Worker, require_sandbox

SCALE = Scale(cpu_ms=1250, reference_ms=1, asked_minimum=10)


@pytest.mark.parametrize(
    ("ratio", "mark"),
    [(0.2, (True, 10)), (1.25, (True, 10)), (12.5, (True, 5)), (124, (True, 0)), (126, (False, 0))],
)
def test_points_fall_on_a_log_scale(ratio, mark):
    assert SCALE.mark(ratio) == mark


def test_a_slow_card_lowers_the_minimum():
    assert Scale(cpu_ms=20, reference_ms=1, asked_minimum=10).minimum == 5
    assert SCALE.minimum == 10


@given(*[st.floats(1e-3, 1e4)] * 4)
def test_faster_is_never_worse_and_the_reference_earns_all(cpu_ms, minimum, ratio, other):
    scale = Scale(cpu_ms, 1, minimum)
    assert scale.mark(min(ratio, other)) >= scale.mark(max(ratio, other))
    assert scale.mark(1) == Mark(True, 10)


def test_stopping():
    assert not is_settled([1, 1], SCALE)
    assert is_settled([0.9, 1, 1.2], SCALE)
    assert not is_settled([120, 130, 122], SCALE, slack=1)
    assert not is_settled([1, 1, 9], SCALE)
    assert not is_settled([9.8, 9.9, 10.1], SCALE)  # 5 or 6 points
    assert is_settled([9.8, 9.9, 10.1, 9.7, 10.2], SCALE)
    assert is_settled([1] * 7 + [9], SCALE)  # enough pairs outvote an outlier


def test_median_bounds_match_the_sign_test():
    assert median_bounds([3, 1, 2]) == (1, 3)
    assert median_bounds(list(range(1, 16))) == (4, 12)


def test_overlapping_kernels_count_once():
    spans = [(0, 4), (1, 2), (3, 5), (8, 9)]
    one = (1, 1, 1)
    launches = [Launch(name="k", grid=one, block=one, start_ms=a, end_ms=b) for a, b in spans]
    assert busy_ms(Trace(launches)) == 6


@pytest.mark.parametrize(("kernel_ms", "expected"), [(8, 20), (30, 30)])
def test_waiting_for_a_core_counts_only_while_the_gpu_works(kernel_ms, expected):
    launch = Launch(name="k", grid=(1, 1, 1), block=(1, 1, 1), end_ms=kernel_ms)
    run = Run("", (), None, Trace([launch]), [], [], None, 42, 50, None, waited_ms=22)
    assert undisturbed_ms(run) == expected


@pytest.mark.skipif(
    not os.path.exists("/proc/self/schedstat"), reason="this kernel counts no waits"
)
def test_a_worker_tells_a_busy_core_from_its_own_work():
    core = min(os.sched_getaffinity(0))
    loop = f"import os; os.sched_setaffinity(0, [{core}]); print(flush=True)\nwhile True: pass"
    options = {"stdout": subprocess.PIPE, "start_new_session": True}
    with (
        contextlib.closing(Worker(choose("auto"), "cpu")) as worker,
        subprocess.Popen([sys.executable, "-c", loop], **options) as rival,
    ):
        try:
            rival.stdout.readline()
            reply = worker.call("spinning.py", "spin", core, 0.2).reply
        finally:
            rival.kill()
    assert reply.waited_ms > 0 and reply.call_ms - reply.waited_ms >= 200


def test_gradings_take_turns_on_a_card_and_one_that_has_ended_waits_no_longer():
    order, ended = [], threading.Event()

    def take_a_turn(name, **options):
        with holding_card(alone=False, **options):
            order.append(name)

    patient = threading.Thread(target=take_a_turn, args=["patient"])
    with holding_card(alone=True):
        patient.start()
        ended.set()
        take_a_turn("ended", unless=ended)
        patient.join(0.1)
        order.append("holder")
    patient.join()
    assert order == ["ended", "holder", "patient"]

    # While one waits to time, nobody else may join those on the card.
    def time_alone():
        with queued_for_card(), holding_card(alone=True):
            order.append("timer")

    timer = threading.Thread(target=time_alone)
    latecomer = threading.Thread(target=take_a_turn, args=["latecomer"])
    with holding_card(alone=False):
        for thread in (timer, latecomer):
            thread.start()
            thread.join(0.5)
    timer.join()
    latecomer.join()
    assert order[3:] == ["timer", "latecomer"]


def test_a_call_waits_for_its_turn_and_holds_it_until_it_has_returned():
    moments = []

    @contextlib.contextmanager
    def turn():
        time.sleep(0.2)
        moments.append(time.time())
        yield
        moments.append(time.time())

    with contextlib.closing(Worker(require_sandbox("none"), "cpu")) as worker:
        (worker.stage / "submission/now.py").write_text(
            "import time\ndef now(_): return time.time()"
        )
        worker.call("now.py", "now", 0)
        call = Call(seconds=10, timed=True)
        answer = worker.connection.ask(call, (np.zeros(1 << 20),), turn())
    assert moments[0] < answer.value < moments[1]

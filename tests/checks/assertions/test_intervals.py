"""Reported times against the virtual timeline."""

import contextlib

import pytest

import grader
from grader.checks.calling.run import Run
from grader.checks.outcomes import Failure
from grader.sandbox.selection import choose
from support import Worker

VERDICTS = {
    "right_once": None,
    "right_mean": None,
    "right_median_that_drops_the_compile": None,
    "right_sum_of_halves": None,
    "right_difference": None,
    "right_default_stream_events_around_another_stream": None,
    "with_a_copy": ("wrong-interval", "includes a copy to the host"),
    "with_the_compiler": ("timed-compile", "includes the compiler"),
    "mean_with_the_compiler": ("timed-compile", "includes the compiler"),
    "in_the_wrong_stream": ("wrong-interval", "holds no work"),
    "only_the_warm_up": ("wrong-interval", "only a part"),
    "not_divided": ("wrong-interval", "10 repeats"),
    "divided_wrongly": ("wrong-interval", "0.2 times"),
    "negative": ("wrong-interval", "-1 times"),
    "seconds": ("wrong-unit", "in seconds"),
    "host_clock": ("no-events", "never asked"),
    "zero": ("no-events", "not the time"),
    "not_a_number": ("wrong-result", "is nan"),
    "text": ("wrong-result", "'3 ms'"),
}


@pytest.fixture(scope="module")
def worker():
    with contextlib.closing(Worker(choose("auto"), "virtual")) as worker:
        yield worker


@pytest.mark.parametrize("function", VERDICTS)
def test_verdict(worker, function):
    reply, value, _ = worker.call("timers.py", function)
    assert (reply.error, reply.findings) == (None, [])
    run = Run("", (), value, reply.trace, [], [], None, 0, 0, None)
    if VERDICTS[function] is None:
        return grader.assert_event_time(run, {"ms": value}, "ms", of="kernel", at_least=64)
    with pytest.raises(Failure) as failure:
        grader.assert_event_time(run, {"ms": value}, "ms", of="kernel", at_least=64)
    code, words = VERDICTS[function]
    assert failure.value.finding.code == code and words in failure.value.finding.message

import pytest
from hypothesis import given
from hypothesis import strategies as st

from grader.checks.speed_marks import Mark, Scale, is_settled, median_bounds
from grader.checks.stopwatch import busy_ms
from grader.model.trace import Launch, Trace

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
    assert is_settled([1] * 7 + [9], SCALE)  # enough pairs outvote an outlier


def test_median_bounds_match_the_sign_test():
    assert median_bounds([3, 1, 2]) == (1, 3)
    assert median_bounds(list(range(1, 16))) == (4, 12)


def test_overlapping_kernels_count_once():
    spans = [(0, 4), (1, 2), (3, 5), (8, 9)]
    one = (1, 1, 1)
    launches = [Launch(name="k", grid=one, block=one, start_ms=a, end_ms=b) for a, b in spans]
    assert busy_ms(Trace(launches)) == 6

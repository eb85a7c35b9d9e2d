import numpy as np
import pytest

import grader
from grader.checks.outcomes import Failure
from grader.model.messages import Opaque

ONES = np.ones(3, np.float32)
UNIT = 2.0**-24


def finding_for(actual, expected=ONES, **options):
    with pytest.raises(Failure) as failure:
        grader.assert_close(actual, expected, dtype=np.float32, scale=1, units=4, **options)
    return failure.value.finding


@pytest.mark.parametrize(
    ("actual", "words"),
    [
        (None, "is None"),
        ((1.0, 1.0, 1.0), "list or tuple of length 3"),
        (Opaque("generator"), "of type generator"),
        (np.ones(3), "float64[3]"),
        (ONES[:, None], "float32[3, 1]"),
    ],
)
def test_a_wrong_type_or_shape_is_named(actual, words):
    finding = finding_for(actual)
    assert finding.code == "wrong-result" and words in finding.message


def test_the_limit_is_in_units_of_roundoff():
    expected = np.ones(3)
    grader.assert_close(ONES, expected + 4 * UNIT, dtype=np.float32, scale=1, units=4)
    assert "1.25 times the error allowed" in finding_for(ONES, expected + 5 * UNIT).message


def test_cells_outside_a_sample_must_still_be_finite():
    assert "Cell [2] is nan" in finding_for(np.float32([1, 7, np.nan]), part=[0]).message

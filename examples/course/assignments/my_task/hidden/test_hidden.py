"""A release leaves out this whole folder."""

import pytest
from test_public import problem, verify


@pytest.mark.check("Is right for a very long array", points=10)
def test_very_long(submission, rng):
    verify(submission.my_task(*problem(rng, 300_007)))

"""Textures and surfaces give the values that an H100 gave."""

import numpy as np
import pytest

from native import require_toolchain
from record_textures import ANSWERS, PROGRAM, parsed
from support import run_grade

# A card filters narrow texels with about as many bits as they have.
TOLERANCES = {"half-linear": 2**-12, "as-float-linear": 2**-15}


@pytest.mark.slow
def test_every_mode():
    require_toolchain("cuda")
    finished = run_grade("run", PROGRAM, "--format=json")
    assert finished.returncode == 0, finished.stdout
    ours = parsed(finished.stderr)
    with np.load(ANSWERS) as answers:
        assert list(ours) == list(answers["names"])
        for name, values in zip(ours, answers["values"], strict=True):
            tolerance = next((most for end, most in TOLERANCES.items() if name.endswith(end)), 0)
            np.testing.assert_allclose(ours[name], values, rtol=0, atol=tolerance, err_msg=name)

import pytest

from support import run_grade

SCRIPT = """
import gc, sys
import numpy as np
from numba import cuda
assert gc.isenabled() and "ml_dtypes" not in sys.modules
from ml_dtypes import bfloat16

@cuda.jit
def double(cells):
    cells[0] += cells[0]

cells = cuda.to_device(np.array([21], bfloat16))
double[1, 1](cells)
print("doubled:", cells.copy_to_host()[0])
"""


@pytest.mark.slow
def test_ml_dtypes_is_loaded_only_for_a_program_that_asks_and_numba_then_knows_it(tmp_path):
    pytest.importorskip("ml_dtypes")
    (tmp_path / "halves.py").write_text(SCRIPT)
    finished = run_grade("run", tmp_path / "halves.py")
    assert finished.returncode == 0, finished.stdout + finished.stderr
    assert "doubled: 42" in finished.stdout

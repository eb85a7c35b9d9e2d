import pytest

from support import run_grade

SCRIPT = """
import gc, sys
from numba import cuda
assert gc.isenabled() and "ml_dtypes" not in sys.modules
from ml_dtypes import bfloat16

print(cuda.jit(lambda cells: None).typeof_pyval(cuda.device_array(1, bfloat16)))
"""


@pytest.mark.slow
def test_ml_dtypes_is_loaded_only_for_a_program_that_asks_and_numba_then_knows_it(tmp_path):
    pytest.importorskip("ml_dtypes")
    (tmp_path / "halves.py").write_text(SCRIPT)
    finished = run_grade("run", tmp_path / "halves.py")
    assert finished.returncode == 0, finished.stdout + finished.stderr
    assert "bfloat16, 1d" in finished.stdout

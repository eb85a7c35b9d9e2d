"""Shortens what every worker does before a student's first kernel runs."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from importlib.util import find_spec

from grader.worker.startup.import_hooks import OnFirstImport


@contextmanager
def bfloat16_on_demand() -> Iterator[None]:
    """Around numba-cuda's import, which would spend most of its time on loading ml_dtypes.

    That comes with JAX and TensorFlow. A program that imports it still gets its bfloat16.
    """
    if "ml_dtypes" in sys.modules or not find_spec("ml_dtypes"):
        yield
        return
    sys.modules["ml_dtypes"] = None  # type: ignore[assignment]
    try:
        yield
    finally:
        del sys.modules["ml_dtypes"]
    OnFirstImport(["ml_dtypes"], _teach_numba_bfloat16)


def _teach_numba_bfloat16() -> None:
    import numpy as np
    from numba.cuda import types
    from numba.cuda.np.numpy_support import FROM_DTYPE

    FROM_DTYPE[np.dtype(import_module("ml_dtypes").bfloat16)] = types.bfloat16

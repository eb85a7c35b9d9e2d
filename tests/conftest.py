import os
from pathlib import Path

import pytest
from hypothesis import settings

pytest.register_assert_rewrite("support")

os.environ.setdefault("GRADE_CACHE", str(Path(__file__).parent.parent / "build" / "cache"))
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # the tests already run on every core

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

import os
import secrets
import signal
from pathlib import Path

import pytest
from hypothesis import settings

pytest.register_assert_rewrite("support", "chromium")
pytest_plugins = ["chromium"]

os.environ.setdefault("GRADE_CACHE", str(Path(__file__).parent.parent / "build" / "cache"))
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # the tests already run on every core
# A background job ignores Ctrl-C, and so would each command that a test starts.
signal.signal(signal.SIGINT, signal.default_int_handler)

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def _own_state(tmp_path_factory, monkeypatch):
    """No test is staff of another's course, or of the developer's."""
    monkeypatch.setenv("GRADE_STATE", str(tmp_path_factory.getbasetemp() / secrets.token_hex(8)))

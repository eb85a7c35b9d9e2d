"""A checker is one file."""

import json
import os
import shutil
import subprocess
import sys

import pytest

from support import ROOT

CHECKER = """
from grader.model.finding import Finding
from grader.vgpu.checkers import hooks
from grader.vgpu.execution.runtime.layout import Event

def advice(code, message):
    return Finding(code=code, severity="advice", message=message)

@hooks.on_launch
def launch(request, where):
    return advice("at-launch", f"{request.threads} threads").at(where)

@hooks.on_event(Event.STRAY_WRITE)
def event(context, notice):
    return advice("at-event", context.who()).at(context.place(notice.site))

@hooks.on_end
def end(trace, is_script):
    yield advice("at-end", f"{len(trace.launches)} {is_script}")
"""
SCRIPT = """import numpy as np
from numba import cuda
@cuda.jit
def fill(x): x[cuda.grid(1)] = 1
fill[1, 5](np.zeros(4))
"""


@pytest.mark.slow
def test_a_new_file_is_called_at_each_hook(tmp_path):
    shutil.copytree(ROOT / "grader", tmp_path / "copy/grader")
    (tmp_path / "copy/assignments").symlink_to(ROOT / "assignments")
    (tmp_path / "copy/grader/vgpu/checkers/new.py").write_text(CHECKER)
    (tmp_path / "a.py").write_text(SCRIPT)
    command = [sys.executable, "-P", "-c", "from grader.cli.main import main; main()"]
    finished = subprocess.run(
        [*command, "run", "--format=json", tmp_path / "a.py"],
        env=os.environ | {"PYTHONPATH": str(tmp_path / "copy")},
        capture_output=True,
    )
    findings = {
        f["code"]: (f["line"], f["message"]) for f in json.loads(finished.stdout)["findings"]
    }
    assert findings["at-launch"] == (5, "5 threads")
    assert findings["at-event"] == (4, "Thread 4 of block 0")
    assert findings["at-end"] == (None, "1 True")
    assert findings["out-of-bounds"][0] == 4

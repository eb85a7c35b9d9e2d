"""grade ASSIGNMENT --watch"""

import gc
import json
import os
import signal
import subprocess
import tempfile

import pytest

from grader.model.limits import Limits
from grader.sandbox import selection
from grader.sandbox.workspace import Plan, Workspace
from support import GRADE, edited_reference, graded


def test_ctrl_c_just_as_a_worker_s_folder_is_made_leaves_none(tmp_path, monkeypatch):
    plan, mkdir = Plan(selection.choose("auto"), "virtual", Limits(), ()), os.mkdir

    def interrupted(*arguments):
        mkdir(*arguments)
        raise KeyboardInterrupt

    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    monkeypatch.setattr(os, "mkdir", interrupted)
    with pytest.raises(KeyboardInterrupt):
        Workspace(plan)
    gc.collect()
    assert not list(tmp_path.iterdir())


@pytest.mark.slow
def test_each_save_is_graded_as_a_new_command_would(tmp_path, monkeypatch):
    work, temporary = tmp_path / "work", tmp_path / "temporary"
    work.mkdir(), temporary.mkdir()
    monkeypatch.setenv("TMPDIR", str(temporary))
    options = ["-k", "short or bounds", "--out", str(work / "out")]
    command = [
        *GRADE,
        "assignment1",
        str(work),
        "--watch",
        "--seed=7",
        "--device=virtual",
        *options,
    ]
    pipes = {"stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE}

    def next_result():
        assert b"Watching" in process.stderr.readline()
        return json.loads((work / "out/result.json").read_text())

    with subprocess.Popen(command, **pipes) as process:
        try:
            assert next_result()["findings"][0]["code"] == "missing-file"
            edited_reference("assignment1", work, [("i < c.size", "i <= c.size")])
            faulty = next_result()
            assert faulty["findings"][0]["code"] == "out-of-bounds"
            assert faulty == graded("assignment1", work, *options[:2])
            edited_reference("assignment1", work, [])
            assert next_result()["findings"] == []
        finally:
            process.send_signal(signal.SIGINT)
        assert process.stderr.read().strip() == b""  # writing the report is no save
    assert process.returncode == 130 and not list(temporary.iterdir())

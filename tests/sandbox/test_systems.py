"""Systems on which grade needs advice or another way in: Windows, Ubuntu and old cards."""

import json
import os
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest

from grader.model.errors import UsageError
from grader.sandbox import bubblewrap, cuda12, image, selection, windows
from grader.tools import doctor, gpu_advice
from native import require_toolchain
from support import GRADE, ROOT, graded, require_sandbox, run_grade

# Answers as a driver does whose card has 10 multiprocessors at 1 GHz, and can run nothing.
DRIVER = """
int cuInit(int flags) { return 0; }
int cuDriverGetVersion(int *version) { *version = 13000; return 0; }
int cuDeviceGetCount(int *count) { *count = 1; return 0; }
int cuDeviceGet(int *device, int number) { *device = 0; return 0; }
int cuDeviceTotalMem_v2(long *bytes, int device) { *bytes = 1L << 32; return 0; }
int cuDeviceGetUuid(char *uuid, int device) { return 0; }
int atoi(const char *); char *getenv(const char *);
int cuDeviceGetAttribute(int *value, int which, int device) {
    int capability = getenv("CAPABILITY") ? atoi(getenv("CAPABILITY")) : 61;
    *value = which == 75 ? capability / 10 : which == 76 ? capability % 10
           : which == 16 ? 10 : which == 13 ? 1000000 : 2;
    return 0;
}
"""
LANES = """
import os, sys
from grader.checks.timing import peaks
for os.environ["CAPABILITY"] in sys.argv[1:]:
    print(round(peaks.of_this_card().flops["float32"] / 2e10))
"""


@pytest.fixture
def with_driver(tmp_path):
    require_toolchain("c")
    command = ["gcc", "-xc", "-shared", "-fPIC", "-o", tmp_path / "libcuda.so.1", "-"]
    subprocess.run(command, input=DRIVER.encode(), check=True)
    return os.environ | {"LD_LIBRARY_PATH": str(tmp_path), "GRADE_CUDA12": str(tmp_path / "none")}


@pytest.mark.parametrize(
    "start",
    [
        lambda: selection.choose("auto"),
        lambda: selection.choose("docker"),
        lambda: selection.choose("none"),
        lambda: list(image.build("auto", None, None, None)),
        lambda: list(doctor.examine(1)),
    ],
)
def test_windows_is_sent_to_wsl(monkeypatch, start):
    monkeypatch.setattr(windows, "sys", type("Windows", (), {"platform": "win32"}))
    with pytest.raises(UsageError, match="wsl --install"):
        start()


@pytest.mark.parametrize("switch", ["1\n", "0\n", None])
def test_apparmor_is_named_if_it_is_what_stops_bubblewrap(monkeypatch, tmp_path, switch):
    refusal = "bwrap: setting up uid map: Permission denied"
    (tmp_path / "bwrap").write_text(f"#!/bin/sh\necho '{refusal}' >&2; exit 1\n")
    (tmp_path / "bwrap").chmod(0o755)
    if switch:
        (tmp_path / "switch").write_text(switch)
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setattr(os, "geteuid", lambda: 1000)
    monkeypatch.setattr(bubblewrap, "_options", str)  # the real one's answer is kept
    monkeypatch.setattr(bubblewrap, "_APPARMOR_SWITCH", tmp_path / "switch")
    problem = bubblewrap.Bubblewrap().problem()
    assert refusal in problem
    assert ("sudo apparmor_parser -r" in problem) == (switch == "1\n")


def test_each_generation_has_its_own_lanes(with_driver):
    lanes = {50: 128, 52: 128, 60: 64, 61: 128, 70: 64, 75: 64, 80: 64, 86: 128, 90: 128, 120: 128}
    command = [sys.executable, "-c", LANES, *map(str, lanes)]
    said = subprocess.run(command, env=with_driver, capture_output=True, text=True, check=True)
    assert list(map(int, said.stdout.split())) == list(lanes.values())


@pytest.mark.parametrize(
    ("capability", "driver", "sandbox", "right", "wrong"),
    [
        ((5, 2), 13, "bubblewrap", "run `grade cuda12`", "`cuda13`"),
        ((6, 1), 12, "bubblewrap", "run `grade cuda12`", "Update"),
        ((6, 1), 11, "none", "from 525 to 580", "or later"),
        ((7, 0), 13, "docker", "--sandbox bubblewrap", "toolkit"),
        ((3, 7), 11, "none", "too old for grade's compilers", "cuda12"),
        ((7, 5), 12, "none", "run `grade cuda12`", "too old"),
        ((7, 5), 11, "none", "580 or later", "cuda12"),
        ((7, 5), 13, "bubblewrap", "the extra `cuda13`", "cuda12"),
        ((9, 0), 13, "docker", "nvidia-ctk cdi generate", "cuda12"),
    ],
)
def test_the_remedy_fits_the_card_and_the_driver(
    monkeypatch, tmp_path, capability, driver, sandbox, right, wrong
):
    monkeypatch.setenv("GRADE_CUDA12", str(tmp_path))
    monkeypatch.setattr(cuda12, "problem", lambda: None)
    advice = gpu_advice.advice(capability, driver, sandbox)
    assert right in advice and wrong not in advice


@pytest.mark.slow
def test_a_pascal_card_gets_its_remedy_and_costs_no_points(with_driver):
    said = run_grade("doctor", env=with_driver).stdout
    assert "compute capability 6.1, is too old for CUDA 13" in said and "Ready to grade" in said
    work = ROOT / "reference/assignment1/numba"
    result = json.loads(run_grade("assignment1", work, "--format=json", env=with_driver).stdout)
    assert (result["score"], result["unmeasured"]) == (80, 20)


@pytest.mark.slow
@pytest.mark.parametrize("sandbox", ["bubblewrap", "none"])
def test_an_install_for_one_user_works(tmp_path, sandbox):
    """pip makes one unasked, where it may not write into Python's own folder."""
    require_sandbox(sandbox)
    packages = Path(sysconfig.get_path("purelib", "posix_user", {"userbase": tmp_path}))
    packages.parent.mkdir(parents=True)
    packages.symlink_to(sysconfig.get_path("purelib"))
    command = [Path(sys.executable).resolve(), *GRADE[1:], "assignment1", "--format=json"]
    command += [ROOT / "reference/assignment1/numba", "-ktest_short", f"--sandbox={sandbox}"]
    variables = os.environ | {"PYTHONUSERBASE": str(tmp_path)}
    finished = subprocess.run(command, env=variables, capture_output=True)
    assert json.loads(finished.stdout)["score"] == 15


@pytest.mark.slow
def test_a_pool_of_processes_works_under_every_python(tmp_path):
    """Python 3.14 would import the file again in each child, where there is no device."""
    text = (ROOT / "reference/assignment1/numba/vector_add.py").read_text()
    text = text.replace(
        "    add[", "    with Pool(1) as pool:\n        pool.map(same, [1])\n    add["
    )
    text += "\nfrom multiprocessing import Pool\nSPARE = cuda.device_array(4)\n"
    (tmp_path / "vector_add.py").write_text(f"{text}def same(x):\n    return x\n")
    assert "pool.map" in text and graded("assignment1", tmp_path, "-ktest_short")["score"] == 15

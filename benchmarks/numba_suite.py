"""Runs the tests that ship in the numba-cuda wheel on the virtual GPU, beside a real GPU's record.

Usage: python benchmarks/numba_suite.py [--record] [--keep REPORT.xml] [PYTEST OPTIONS]

--record runs them on the real GPU instead, and rewrites the record.
Needs the extra `benchmarks`. Exits with 1 if a target is missed.
"""

import argparse
import importlib.metadata
import json
import os
import re
import subprocess
import sys
import tempfile
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple
from xml.etree import ElementTree

import numba_cuda

HERE = Path(__file__).resolve().parent
RECORD = HERE / "numba_suite_record.json"
TESTS = Path(numba_cuda.__file__).parent / "numba" / "cuda" / "tests"
TARGETS = {"cudapy": 0.9, "doc_examples": 1.0}


class Outcome(NamedTuple):
    problem: str  # empty for a pass
    findings: str


def run_suite(report, on_hardware, options):
    command = [sys.executable, "-m", "pytest", "-q", "--tb=short", "--no-summary", "-nauto"]
    command += ["--import-mode=importlib", f"--config-file={os.devnull}", f"--rootdir={TESTS}"]
    command += ["-pnumba_suite_plugin", "-pno:cacheprovider", "-pno:grade", f"--junitxml={report}"]
    command += [
        "--dist=worksteal",
        "--max-worker-restart=100",
        "--timeout=300",
    ]  # one waits for ever
    command += [*options, *(str(TESTS / name) for name in TARGETS)]
    path = os.pathsep.join(filter(None, [str(HERE), os.environ.get("PYTHONPATH")]))
    variables = {"PYTHONPATH": path, "NUMBA_SUITE_ON_HARDWARE": "1" * on_hardware}
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run(command, env=os.environ | variables, cwd=folder, stdout=sys.stderr)


def outcomes(report):
    """By test. Each failing subtest has an entry of its own, so entries are merged."""
    problems, findings = {}, defaultdict(str)
    for case in ElementTree.parse(report).iter("testcase"):
        name = f"{case.get('classname')}.{case.get('name')}".lstrip(".")
        ends = (f"{end.tag}: {end.get('message')}" for end in case if end.tag != "properties")
        problems[name] = problems.get(name) or next(ends, "")
        findings[name] += "".join(item.get("value") for item in case.iter("property"))
    return {name: Outcome(problem, findings[name]) for name, problem in problems.items()}


def write_record(results):
    card = subprocess.getoutput("nvidia-smi --query-gpu=name,driver_version --format=csv,noheader")
    record = {
        "format": 1,
        "card": card,
        "numba-cuda": importlib.metadata.version("numba-cuda"),
        "cases": len(results),
        "not passed": sorted(name for name, outcome in results.items() if outcome.problem),
    }
    RECORD.write_text(json.dumps(record, indent=0) + "\n")
    print(f"{len(results) - len(record['not passed'])} of {len(results)} pass on {card}.")


def compare(results):
    """Prints the failures by cause, and the findings. Returns whether the targets are met."""
    record = json.loads(RECORD.read_text())
    if len(results) != record["cases"]:
        print(f"{len(results)} cases ran, and the record is of {record['cases']}.")
    due = {name: results[name] for name in sorted(results.keys() - set(record["not passed"]))}
    causes = defaultdict(list)
    for name, outcome in due.items():
        if outcome.problem:
            causes[re.sub(r"\d+", "N", outcome.problem.partition("\n")[0])[:110]].append(name)
    for cause, names in sorted(causes.items(), key=lambda item: -len(item[1])):
        print(cause, *names, sep="\n    ")
    accused = {name: o.findings for name, o in due.items() if o.findings and not o.problem}
    print(f"\n{len(accused)} passing cases have findings.")
    for name, findings in accused.items():
        print(name, *findings.splitlines(), sep="\n    ")
    is_met = len(results) == record["cases"]
    for folder, target in TARGETS.items():
        passes = [not outcome.problem for name, outcome in due.items() if name.startswith(folder)]
        share = sum(passes) / max(len(passes), 1)
        is_met &= share >= target
        print(f"{folder}: {sum(passes)} of the {len(passes)} that pass on the card, {share:.1%}")
    return is_met


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--record", action="store_true")
    parser.add_argument("--keep", type=Path, help="where to leave pytest's report")
    arguments, options = parser.parse_known_args()
    with tempfile.TemporaryDirectory() as folder:
        report = (arguments.keep or Path(folder, "report.xml")).resolve()
        run_suite(report, arguments.record, options)
        results = outcomes(report)
    if arguments.record:
        return write_record(results)
    sys.exit(0 if compare(results) else 1)


if __name__ == "__main__":
    main()

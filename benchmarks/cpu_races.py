"""False alarms and missed races of each detector, on tests/samples/threads/cases.cpp.

Usage: python benchmarks/cpu_races.py [ROUNDS]. The comparison needs valgrind.
"""

import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent.parent / "tests/helpers"))

from grader.checks.assertions.threads import busiest_share
from grader.model.finding import Finding
from thread_cases import CASES, NAMES, runner_of, watched

_OPTIONS = ("-std=gnu++20", "-O1", "-g", "-fopenmp")


def report(tool: str, rounds: int, alarms: Callable[[int], bool]) -> None:
    counts = {name: sum(alarms(number) for _ in range(rounds)) for number, name in enumerate(NAMES)}
    racy = [name for name in NAMES if name.startswith("racy")]
    false = [name for name in NAMES if name not in racy and counts[name]]
    missed = {name: rounds - counts[name] for name in racy if counts[name] < rounds}
    print(f"{tool}: false alarms in {len(false)} of {len(NAMES) - len(racy)} right programs;")
    print(f"  {len(racy) - len(missed)} of {len(racy)} races found in all {rounds} rounds {missed}")


def alone(tool: str, rounds: int, folder: Path, options: list[str], launcher: list[str]) -> None:
    program = str(folder / "cases")
    subprocess.run(["g++", *_OPTIONS, *options, CASES, "-o", program], check=True)
    variables = os.environ | {"OMP_NUM_THREADS": "4", "OMP_WAIT_POLICY": "passive"}
    variables["TSAN_OPTIONS"] = "halt_on_error=1 symbolize=0"

    def alarms(number: int) -> bool:
        command = [*launcher, program, str(number)]
        said = subprocess.run(command, env=variables, capture_output=True, text=True).stderr
        return "data race" in said or "Conflicting" in said

    report(tool, rounds, alarms)


def main(rounds: int, folder: Path) -> None:
    shares: dict[str, list[float]] = {}

    def alarms(number: int) -> bool:
        run = watched(runner, number)
        assert not runner.races_unwatched, runner.races_unwatched
        if not isinstance(run, Finding):
            shares.setdefault(NAMES[number], []).append(busiest_share(run.trace.cpu))
        return isinstance(run, Finding)

    with runner_of(CASES, folder) as runner:
        report("grade", rounds, alarms)
    for name, seen in shares.items():
        print(f"  {name}: the busiest thread does {min(seen):.0%} to {max(seen):.0%}")
    alone("ThreadSanitizer alone", rounds, folder, ["-fsanitize=thread"], [])
    for tool in ("helgrind", "drd") if shutil.which("valgrind") else ():
        launcher = ["valgrind", "-q", "--fair-sched=yes", f"--tool={tool}"]
        alone(tool, 1, folder, [], launcher + ["--check-stack-var=yes"] * (tool == "drd"))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        main(int(sys.argv[1]) if sys.argv[1:] else 10, Path(name))

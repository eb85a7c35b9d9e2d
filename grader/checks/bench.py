"""Everything that grading one submission needs: the sandbox, the devices and their workers."""

import secrets
import zlib
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

import msgspec
import numpy as np

from grader.checks.hardware import gpu_problem
from grader.checks.outcomes import Unmeasured
from grader.checks.runner import Runner
from grader.course.assignment import Assignment
from grader.course.catalogue import builtin_course
from grader.intake import submission as intake
from grader.intake.submission import Submission
from grader.model.errors import GraderFault, UsageError
from grader.model.messages import DeviceKind
from grader.model.result import VIRTUAL_DEVICE, Device, Speed
from grader.sandbox import choice

DEVICES = ("auto", "gpu", "virtual")
_REFERENCE_PATIENCE = 10  # a reference that is slow here is nobody's mistake


@dataclass(frozen=True)
class Options:
    device: str = "auto"
    sandbox: str = "auto"
    seed: int | None = None
    time_scale: float = 1


class Bench:
    def __init__(self, assignment: Assignment, path: Path, options: Options) -> None:
        _validate(options)
        self.assignment = assignment
        self.seed = secrets.randbelow(10**9) if options.seed is None else options.seed
        self.speed: Speed | None = None
        self.device = VIRTUAL_DEVICE
        self.path = path
        self.options = options
        self._hidden = (*assignment.secrets, builtin_course() / "reference", path.resolve().parent)
        settings = assignment.settings
        submission = intake.read(path, settings.file, assignment.secrets, settings.function)
        self._no_gpu = (
            "--device virtual was given" if options.device == "virtual" else gpu_problem()
        )
        if self._no_gpu and options.device == "gpu":
            raise UsageError(f"--device gpu was given, but {self._no_gpu}.")
        self.sandbox = choice.choose(options.sandbox)
        self._cleanup = ExitStack()
        self.virtual = self._runner(submission, "virtual")
        self._gpu = None if self._no_gpu else self._runner(submission, "gpu")

    @property
    def may_have_gpu(self) -> bool:
        return self._gpu is not None

    def on_gpu(self) -> Runner:
        """The submission on real hardware."""
        if self._gpu and not self._no_gpu:
            try:
                # What the virtual GPU did not see through safely must not reach the card.
                self._gpu.is_pruned |= self.virtual.is_pruned
                self.device = Device("gpu", self._gpu.start().device_name())
                return self._gpu
            except GraderFault as fault:
                if self.options.device == "gpu" or self.device.kind == "gpu":
                    raise
                self._no_gpu = (
                    f"this one cannot be used; run `grade doctor`. {str(fault).rstrip('.')}"
                )
        raise Unmeasured("hardware", f"Needs a GPU, and {self._no_gpu}.")

    def reference(self, name: str, device: DeviceKind) -> Runner:
        folder, file = self.assignment.reference(name), self.assignment.settings.file
        if not (folder / file).is_file():
            raise UsageError(f"The course has no reference solution {folder / file}.")
        return self._runner(intake.read(folder, file), device, _REFERENCE_PATIENCE)

    def rng(self, purpose: str) -> np.random.Generator:
        """Depends on the seed and the purpose alone, so that one case can be repeated."""
        return np.random.default_rng([self.seed, zlib.crc32(purpose.encode())])

    def close(self) -> None:
        self._cleanup.close()

    def _runner(self, submission: Submission, device: DeviceKind, patience: float = 1) -> Runner:
        limits = self.assignment.settings.limits
        seconds = limits.seconds * self.options.time_scale * patience
        limits = msgspec.structs.replace(limits, seconds=seconds)
        runner = Runner(submission, self.assignment, device, self.sandbox, limits, self._hidden)
        self._cleanup.callback(runner.close)
        return runner


def _validate(options: Options) -> None:
    if options.device not in DEVICES:
        raise UsageError(
            f"There is no device {options.device!r}. Choose from: {', '.join(DEVICES)}."
        )
    if options.seed is not None and not 0 <= options.seed < 2**53:
        raise UsageError("The seed must be a whole number from 0 to 2**53 - 1.")
    if not 0.1 <= options.time_scale <= 1000:
        raise UsageError("The time scale must be from 0.1 to 1000.")

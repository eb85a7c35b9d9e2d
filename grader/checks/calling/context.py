"""Everything that grading one submission needs: the sandbox, the devices and their workers."""

import secrets
import threading
import zlib
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from dataclasses import dataclass, replace
from pathlib import Path

import msgspec
import numpy as np

from grader.checks.calling.hardware import gpu_problem
from grader.checks.calling.runner import Runner
from grader.checks.outcomes import Unmeasured
from grader.course import cards
from grader.course.assignment import LIBRARIES, Assignment
from grader.course.lookup import builtin_course
from grader.course.settings import settings_of
from grader.intake.submission import Submission
from grader.model.card import Card
from grader.model.errors import GraderFault, UsageError
from grader.model.explanation import Question
from grader.model.forecast import Forecast
from grader.model.messages import DeviceKind
from grader.model.result import VIRTUAL_DEVICE, Device, Speed
from grader.sandbox import selection
from grader.sandbox.workspace import Plan, Workspace

DEVICES = ("auto", "gpu", "virtual")
_REFERENCE_PATIENCE = 10  # a reference that is slow here is nobody's mistake
_MB_A_THREAD = 128  # for its stack and the buffers of BLAS
_BACKGROUND_THREADS = 6


@dataclass(frozen=True)
class Options:
    device: str = "auto"
    sandbox: str = "auto"
    seed: int | None = None
    time_scale: float = 1
    is_handed_in: bool = False  # so the student has it, and the course, in another place
    question: Question = Question()  # noqa: RUF009 (it is frozen)
    card: str = ""  # to forecast for, if not the course's


class GradingContext:
    def __init__(
        self,
        assignment: Assignment,
        path: Path,
        options: Options,
        workspace: Workspace | None = None,
    ) -> None:
        """`workspace` is one for the virtual GPU that has been started ahead."""
        self._plan = workspace.plan if workspace else virtual_plan(assignment, path, options)
        self.assignment = assignment
        self.seed = new_seed() if options.seed is None else options.seed
        self.speed: Speed | None = None
        self.forecast: Forecast | None = None
        self.forecast_for(options.card)
        self.device = VIRTUAL_DEVICE
        self.path = path
        self.options = options
        submission = assignment.read(path)
        self.sandbox = self._plan.sandbox
        # Its threads must outlive the workers: bubblewrap ends with the thread that started it.
        self.background = ThreadPoolExecutor(_BACKGROUND_THREADS)
        self._runners: list[Runner] = []
        self.has_ended = threading.Event()
        with ExitStack() as on_failure:
            on_failure.callback(self.close)
            self.virtual = self._runner(submission, workspace or Workspace(self._plan))
            self.virtual.libraries = assignment.libraries
            if not submission.problem:
                with suppress(GraderFault):  # the first call will report it
                    self.virtual.start()
            is_virtual = options.device == "virtual"
            is_several = assignment.settings.is_virtual_only
            if is_several:  # whatever was asked for, so that a class's other assignments can be
                self._no_gpu: str | None = "this assignment runs on virtual ones"
            else:
                self._no_gpu = "--device virtual was given" if is_virtual else gpu_problem()
            if self._no_gpu and options.device == "gpu" and not is_several:
                raise UsageError(f"--device gpu was given, but {self._no_gpu}.")
            if submission.native and submission.native.toolchain.runtime == "sycl":
                self._no_gpu = "SYCL runs only on the virtual one"
            self._gpu = None
            if not self._no_gpu and not submission.is_opaque:
                self._gpu = self._runner(submission, Workspace(replace(self._plan, device="gpu")))
            on_failure.pop_all()

    @property
    def may_have_gpu(self) -> bool:
        return self._gpu is not None

    def forecast_for(self, name: str) -> None:
        """Only the course's own card can give marks."""
        course = self.assignment.course
        self._card = cards.find(name, course)
        is_own = self._card == cards.find("", course)
        self.marks_forecast = is_own and settings_of(course).speed_marks == "forecast"

    @property
    def can_forecast(self) -> bool:
        """Not directives, of which a card gets other launches than ours."""
        native = self.virtual.submission.native
        return not (native and native.toolchain.runtime == "libgomp")

    @property
    def forecasts_speed(self) -> bool:
        """Whether speed checks judge a forecast."""
        return self.can_forecast and (self.marks_forecast or not self._gpu)

    @property
    def card(self) -> Card:
        """To explain a measured time, the card that measured it, if we know one like it."""
        course = self.assignment.course
        is_free = not (self.forecasts_speed or self.options.card)
        name = cards.like(self.device.name, course) if is_free else ""
        return cards.find(name, course) if name else self._card

    @property
    def no_gpu(self) -> str:
        return f"Needs a GPU, and {self._no_gpu}."

    @property
    def language(self) -> str:
        """The submission's toolchain, or the library through which it has done most work so far.

        Before any launch it is a guess, which serves only to get a reference ready.
        """
        if native := self.virtual.submission.native:
            known = self.assignment.toolchains.items()
            return next(name for name, toolchain in known if toolchain == native.toolchain)
        effort = Counter[str]()
        for launch in (launch for run in self.virtual.runs for launch in run.trace.launches):
            effort[launch.library] += launch.work.effort if launch.work else 0
        text = b"".join(self.virtual.submission.files.values())
        guess = next((name for name in LIBRARIES if name.encode() in text), "")
        return max(effort, key=effort.__getitem__, default=guess)

    def start_gpu(self) -> None:
        """Only the worker. No student's code runs there before `on_gpu`."""
        if self._gpu:
            with suppress(GraderFault):
                self._gpu.start()

    def on_gpu(self) -> Runner:
        """The submission on real hardware."""
        if self._gpu and not self._no_gpu:
            try:
                # What the virtual GPU did not see through safely must not reach the card.
                self._gpu.pruning = max(self._gpu.pruning, self.virtual.pruning)
                self.device = Device("gpu", self._gpu.start().device_name())
                return self._gpu
            except GraderFault as fault:
                if self.options.device == "gpu" or self.device.kind == "gpu":
                    raise
                self._no_gpu = (
                    f"this one cannot be used; run `grade doctor`. {str(fault).rstrip('.')}"
                )
        raise Unmeasured("hardware", self.no_gpu)

    def reference(self, name: str, device: DeviceKind, threads: int = 1) -> Runner:
        solution, limits = self.assignment.read_reference(name), self._plan.limits
        limits = msgspec.structs.replace(
            limits,
            seconds=limits.seconds * _REFERENCE_PATIENCE,
            processes=limits.processes + 4 * threads,
            memory_mb=limits.memory_mb + _MB_A_THREAD * (threads - 1),
        )
        plan = replace(self._plan, device=device, limits=limits, threads=threads)
        return self._runner(solution, Workspace(plan))

    def fresh_virtual(self) -> Runner:
        """The submission in a sandbox that has seen no call."""
        runner = self._runner(self.virtual.submission, Workspace(self._plan))
        runner.pruning = self.virtual.pruning
        return runner

    def rng(self, purpose: str) -> np.random.Generator:
        """Depends on the seed and the purpose alone, so that one case can be repeated."""
        return np.random.default_rng([self.seed, zlib.crc32(purpose.encode())])

    def close(self) -> None:
        self.has_ended.set()
        with ExitStack() as stack:
            stack.callback(self.background.shutdown, cancel_futures=True)
            for runner in list(self._runners):
                stack.callback(runner.close)

    def _runner(self, submission: Submission, workspace: Workspace) -> Runner:
        functions, rng = self.assignment.interfaces, self.rng("samples")
        runner = Runner(submission, functions, workspace, rng)
        self._runners.append(runner)
        if self.has_ended.is_set():  # and this is a background task that has not noticed
            runner.close()
        return runner


def new_seed() -> int:
    return secrets.randbelow(10**9)


def virtual_plan(assignment: Assignment, path: Path, options: Options) -> Plan:
    validate(options)
    limits = assignment.settings.limits
    limits = msgspec.structs.replace(limits, seconds=limits.seconds * options.time_scale)
    hidden = (*assignment.secrets, builtin_course() / "reference", path.resolve().parent)
    folders = (Path(name) for each in assignment.toolchains.values() for name in each.folders)
    sandbox, threads = selection.choose(options.sandbox), assignment.settings.threads
    plan = Plan(sandbox, "virtual", limits, hidden, threads, tuple(folders))
    return replace(plan, devices=assignment.settings.devices, ranks=assignment.settings.ranks)


def validate(options: Options) -> None:
    if options.device not in DEVICES:
        raise UsageError(
            f"There is no device {options.device!r}. Choose from: {', '.join(DEVICES)}."
        )
    if options.seed is not None and not 0 <= options.seed < 2**53:
        raise UsageError("The seed must be a whole number from 0 to 2**53 - 1.")
    if not 0.1 <= options.time_scale <= 1000:
        raise UsageError("The time scale must be from 0.1 to 1000.")

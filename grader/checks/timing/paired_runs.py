"""Calls a submission and the reference in turns, on a card that nobody else is using."""

import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future, wait
from itertools import count
from typing import Any, Protocol

from grader.checks.calling.context import GradingContext
from grader.checks.calling.hardware import holding_card, queued_for_card
from grader.checks.calling.run import Run
from grader.checks.calling.runner import Runner
from grader.checks.outcomes import Unmeasured, as_grader_fault
from grader.checks.timing import cpu_baseline
from grader.checks.timing.speed_marks import MIN_PAIRS
from grader.checks.timing.timed_call import Invocation, timed

MAX_OTHERS_SHARE = 0.04  # a desktop takes less
WAIT_SECONDS = 4  # for another program to leave the card
MAX_SPOILT_PAIRS = 4
_CORES_TO_SPARE = 8  # with fewer, timing the CPU beside other work would slow it
REFERENCE_FAILED = "The reference failed on this GPU"
_WATCH_FAILED = "The submission's worker failed while looking for other programs on the GPU"


class SpeedCase(Protocol):
    context: GradingContext
    good: Runner | None  # the reference
    call: Invocation | None

    @property
    def problem(self) -> cpu_baseline.Problem: ...

    @property
    def verify(self) -> Callable[[Run], None]: ...


class PairedRuns:
    """For one size. All that needs no student's code starts at once, in the background."""

    def __init__(self, timing: SpeedCase, size: int) -> None:
        self.size = size
        self._timing = timing
        self._context = timing.context
        self._numbers = count()
        self._inputs = deque(self._new_input() for _ in range(1 + MIN_PAIRS))
        self._warm_ups: list[Future[None]] = []
        self._cpu_ms: Future[float] | None = None
        if cpu_baseline.cores() >= _CORES_TO_SPARE:
            self._cpu_ms = self._time_cpu()
        self._turns = self._spoilt = 0

    def warm_up(self) -> None:
        if good := self._timing.good:
            task = self._context.background.submit(self._warm_up_reference, good, self._inputs[0])
            self._warm_ups.append(task)

    @property
    def cpu_ms(self) -> float:
        self._cpu_ms = self._cpu_ms or self._time_cpu()
        return self._cpu_ms.result()

    def pairs(self, wanted: int) -> list[tuple[Run, Run | None]]:
        """The student's and the reference's runs, less those during which the card was shared.

        The answers are checked afterwards, since the checking would disturb the next call.
        """
        is_first = not self._turns
        self._inputs += (self._new_input() for _ in range(wanted + is_first - len(self._inputs)))
        if self._warm_ups:
            wait(self._warm_ups)
            self._warm_ups[-1].result()  # any before it were of another language's reference
        inputs = [self._inputs.popleft().result() for _ in range(wanted + is_first)]
        student, good, pairs = self._context.on_gpu(), self._timing.good, []
        with queued_for_card():
            self._wait_for_the_card()
            runs = [self._timed_alone(student, inputs.pop(0))] if is_first else []
            for arguments in inputs:
                self._turns += 1
                early = self._timed_alone(student, arguments) if self._turns % 2 else None
                with as_grader_fault(REFERENCE_FAILED):
                    reference = self._timed_alone(good, arguments) if good else None
                runs.append(early or self._timed_alone(student, arguments))
                if self._is_shared():
                    self._spoilt += 1
                    self._wait_for_the_card()
                else:
                    pairs.append((runs[-1], reference))
        for checked in [self._context.background.submit(self._timing.verify, run) for run in runs]:
            checked.result()
        if self._spoilt > max(MAX_SPOILT_PAIRS, self._turns / 2):
            raise _shared_card()
        return pairs

    def _timed_alone(self, runner: Runner, arguments: tuple[Any, ...]) -> Run:
        return timed(runner, self._timing.call, arguments, holding_card(alone=True))

    def _new_input(self) -> Future[tuple[Any, ...]]:
        rng = self._context.rng(f"speed {self.size} {next(self._numbers)}")
        return self._context.background.submit(self._timing.problem, rng, self.size)

    def _time_cpu(self) -> Future[float]:
        arguments = self._context, self._timing.problem, self.size, cpu_baseline.BASELINE
        return self._context.background.submit(cpu_baseline.cpu_ms, *arguments, self._timing.call)

    def _warm_up_reference(self, good: Runner, arguments: Future[tuple[Any, ...]]) -> None:
        """It is trusted, so only this first answer is checked."""
        good.start().device_name()
        with as_grader_fault(REFERENCE_FAILED):
            with holding_card(alone=False, unless=self._context.has_ended):
                run = timed(good, self._timing.call, arguments.result())
                good.others_share()
            self._timing.verify(run)

    def _is_shared(self) -> bool:
        good = self._timing.good  # a release has no reference
        watcher = good or self._context.on_gpu()
        with (
            as_grader_fault(REFERENCE_FAILED if good else _WATCH_FAILED),
            holding_card(alone=True),
        ):
            return watcher.others_share() > MAX_OTHERS_SHARE

    def _wait_for_the_card(self) -> None:
        due = time.monotonic() + WAIT_SECONDS
        while self._is_shared():
            if time.monotonic() > due:
                raise _shared_card()
            time.sleep(0.2)


def _shared_card() -> Unmeasured:
    return Unmeasured("noise", "Another program is using the GPU. Grade again when it has ended.")

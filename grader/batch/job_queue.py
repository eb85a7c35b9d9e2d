"""Takes each entry to its final result: first on any core, then if it must, on a card."""

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial

from grader.batch import machine, retries
from grader.batch.folder import Row
from grader.batch.folder_writer import Store
from grader.batch.job import Outcome
from grader.batch.worker_pool import WorkerPool
from grader.model.batch import Entry
from grader.model.codes import Code
from grader.model.errors import UsageError
from grader.model.result import Provenance, Result


@dataclass
class Errand:
    entry: Entry
    needs_card: bool = False
    attempts: int = 0
    unconfirmed: list[Result] = field(default_factory=list)


def errand_for(row: Row, time_scale: float = 1, has_hidden: bool = False) -> Errand | None:
    """What is left to do for a row, if anything."""
    if row.result is None:
        return Errand(row.entry) if row.entry.submission else None
    made_by = row.result.provenance
    is_older = isinstance(made_by, Provenance) and made_by.versions.get("code") != machine.code()
    has_more_time = isinstance(made_by, Provenance) and time_scale > made_by.time_scale
    if has_more_time and any(finding.code == Code.TIMEOUT for finding in row.result.findings):
        return Errand(row.entry)
    may_tell_secrets = has_hidden and not any(check.is_withheld for check in row.result.checks)
    if is_older and (row.status == "review" or may_tell_secrets):
        return Errand(row.entry)
    if retries.trouble(row.result):
        return Errand(row.entry, needs_card=row.result.device.kind == "gpu")
    return Errand(row.entry, needs_card=True) if retries.lacks_a_card(row.result) else None


class Engine:
    def __init__(self, store: Store, pool: WorkerPool, errands: list[Errand]) -> None:
        self.graded: set[str] = set()
        self._store = store
        self._pool = pool
        self._queues: dict[bool, deque[Errand]] = {False: deque(), True: deque()}
        self._running = 0
        for errand in errands:
            self._queues[errand.needs_card].append(errand)

    @property
    def left(self) -> int:
        for_a_card = len(self._queues[True]) if self._pool.may_have_cards else 0
        return self._running + len(self._queues[False]) + for_a_card

    def run(self, on_step: Callable[[], None], *, must_have_card: bool) -> None:
        pool = self._pool
        while self.left or pool.is_busy or not pool.possible:
            # Cards first: they are what a batch waits for.
            for needs_card in (True, False):
                waiting = self._queues[needs_card]
                while waiting and (seat := pool.free_seat(with_card=needs_card)):
                    errand = waiting.popleft()
                    submission = self._store.submission(errand.entry)
                    pool.start(seat, submission, partial(self._receive, errand))
                    self._running += 1
            on_step()
            pool.wait()
            if pool.possible:
                self._store.note_possible(pool.possible)
        if must_have_card and self._queues[True]:
            raise UsageError("--device gpu was given, but no worker has a GPU that can be used.")

    def _receive(self, errand: Errand, outcome: Outcome) -> None:
        self._running -= 1
        errand.attempts += 1
        if outcome.refusal:
            return self._store.refuse(errand.entry, outcome.refusal)
        self.graded.add(errand.entry.id)
        result = retries.result_of(outcome) if outcome.result else None
        problem = retries.trouble(result) if result else outcome.fault or outcome.misuse
        if result and not retries.is_confirmed(result, errand.unconfirmed):
            errand.unconfirmed.append(result)
            result, problem = None, "It crashed or timed out, and not the same way twice."
        if (
            result
            and errand.needs_card
            and retries.disagree(result, self._store.known(errand.entry))
        ):
            result, problem = (
                None,
                "Its points other than speed differ from one grading to the next.",
            )
        if problem and errand.attempts < retries.MAX_ATTEMPTS:
            # At the front, so that a hang's second try is not the batch's last job.
            self._queues[errand.needs_card].appendleft(errand)
        elif problem:
            self._store.flag(errand.entry, problem, outcome if result else None)
        else:
            self._store.keep(errand.entry, outcome)
            if result and retries.lacks_a_card(result) and not errand.needs_card:
                self._queues[True].append(Errand(errand.entry, needs_card=True))

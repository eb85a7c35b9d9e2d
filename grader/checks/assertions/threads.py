"""Watches a call on the CPU's threads, and judges how they shared the work.

`watch_threads` puts tracers into the input: subnormal numbers, on which any arithmetic traps. The
worker notes which thread trapped, how wide its instruction was, and what came out. Threads that
make the same results are repeating each other, so shares are counted by distinct results.
"""

from dataclasses import replace

import msgspec
import numpy as np

from grader.checks.calling.run import Run
from grader.checks.outcomes import Failure, Unmeasured
from grader.model.codes import Code
from grader.model.errors import UsageError
from grader.model.finding import Finding
from grader.model.messages import Disturbance
from grader.model.text import plain
from grader.model.trace import CpuWork, ThreadWork, Trace

MAX_THREAD_SHARE = 0.6  # of four threads, an even share is 0.25
MIN_WIDE_SHARE = 0.75  # a compiler that only pairs x with y reaches a half
_MIN_COVERED = 0.75  # of the needed uses, for work to be a whole solution
_MIN_UNREPEATED = 0.5  # of threads' results, for their parts to count as different
_TRACER_USES = 512  # in a call, if that leaves enough tracers
_MIN_TRACERS = 4
_MAX_USES_AT_ONCE = 32  # by one instruction, or by one for each pair
# How a watched call is made again. worker/threads/unused_work.py answers.
_WITHOUT_EXTRAS: Disturbance = "unchecked"
_WITHOUT_BOUNDS_CHECKS: Disturbance = "strong"


def watch_threads(run: Run, *, traced: int = 0, uses: int = 1) -> Run:
    """Calls again, with tracers among the cells of argument `traced`, and returns that run.

    Any solution computes on each of those cells `uses` times. A race fails the case.
    A run that launched a kernel, or that was made on a GPU's machine, comes back as it is.
    """
    __tracebackhide__ = True
    if run.watched is None or run.trace.launches:
        return run
    arguments = list(run.arguments)
    cells = arguments[traced] if 0 <= traced < len(arguments) else None
    if not isinstance(cells, np.ndarray) or cells.dtype not in ("float32", "float64") or uses < 1:
        raise UsageError("traced= must be the index of an array of floats, and uses= at least 1.")
    tracers = min(max(_TRACER_USES // uses, _MIN_TRACERS), cells.size)
    arguments[traced] = cells = cells.copy()
    places = ((np.arange(tracers) + 0.5) * cells.size / tracers).astype(int)
    subnormal = run.rng.uniform(0.25, 0.5, tracers) * np.finfo(cells.dtype).smallest_normal
    cells.flat[places] = subnormal
    watched = run.watched(tuple(arguments))
    if watched is None:
        unseen = CpuWork(unseen="the watched call did not come to its end")
        return replace(run, trace=Trace(cpu=unseen))
    work = watched.trace.cpu
    if work is None:
        return watched
    work.needed_uses = tracers * uses
    if not work.unseen and _is_too_little(work):
        work.unseen = (
            f"too little {cells.dtype} arithmetic on the input was seen. Is it done in another "
            "type or process, on an emulated processor, or with denormals-are-zero set in assembly?"
        )
    if not work.unseen:
        watched.trace.cpu = _behind_the_answer(watched, work)
    return watched


def _is_too_little(work: CpuWork) -> bool:
    is_empty = work.results < 1 or not any(thread.instructions > 0 for thread in work.threads)
    return is_empty or work.tracer_uses * _MAX_USES_AT_ONCE < work.needed_uses


def _counted_again(watched: Run, work: CpuWork, how: Disturbance) -> CpuWork | None:
    """The same work if the worker sees no need, and None if the call breaks down."""
    answer = watched.disturbed(how) if watched.disturbed else False
    if answer is False:
        return work
    try:
        again = msgspec.convert(answer, CpuWork)
    except msgspec.ValidationError:
        return None
    again.needed_uses = work.needed_uses
    return None if again.unseen or _is_too_little(again) else again


def _behind_the_answer(watched: Run, work: CpuWork) -> CpuWork:
    """Without arithmetic on which the answer does not depend, such as that of a self-check."""
    if not (rest := _counted_again(watched, work, _WITHOUT_EXTRAS)):
        return work
    # A small change can also be lost in rounding. So only a whole solution may cost points.
    is_whole = sum(thread.meetings for thread in rest.threads) >= _MIN_COVERED * rest.needed_uses
    is_worse = any(test(work) and not test(rest) for test in (_is_threaded, _is_vectorised))
    return work if is_worse and not is_whole else rest


def assert_threaded(run: Run) -> None:
    """No CPU thread did most of the work. Work that threads repeat counts once.

    Threads that can only work in turn count as one.
    """
    __tracebackhide__ = True
    work = _work_of(run)
    if _is_threaded(work):
        return
    shares = [thread.results / work.results for thread in work.threads]
    repeating = sum(share > MAX_THREAD_SHARE for share in shares)
    how = f"one thread does {max(shares):.0%} of the work"
    hint = "Give each thread a part of its own. Is the loop itself shared out?"
    if len(work.threads) == 1:
        how = "one thread does all of the work behind the answer"
    elif not work.may_overlap:  # told before the shares, which a pool then leaves to chance
        how = "the threads only take turns: while one computes, all the others have to wait"
        hint = (
            "Is each thread joined before the next is started, or does it wait for its turn? Is "
            "the arithmetic done under a lock, or as atomic updates of one variable? Start them "
            "all first, and use a lock or an atomic only to combine their results. In C and C++, "
            "`critical` and `ordered` are locks, and a future that is dropped is joined. In "
            "Python, the interpreter's own lock counts: only compiled code lets go of it, such "
            "as a function under @njit(nogil=True)."
        )
    elif repeating > 1:
        how = f"{repeating} threads repeat the same work"
        hint = "Every thread of a parallel region runs all of it, unless the loop is shared out."
    finding = Finding(code=Code.SERIAL_CPU, message=f"For {run.call}, {how}.", hint=hint)
    raise Failure(finding.at(run.returned_at))


def assert_vectorised(run: Run) -> None:
    """Most of the CPU's arithmetic instructions work on four or more numbers at once."""
    __tracebackhide__ = True
    work = _work_of(run)
    if work.has_avx2 and not _is_vectorised(work):
        if not (again := _counted_again(run, work, _WITHOUT_BOUNDS_CHECKS)):
            raise Unmeasured("unsupported", "The call that counts SIMD did not come to its end.")
        work = work if again is work else _behind_the_answer(run, again)
    if _is_vectorised(work):
        return
    if not work.has_avx2:
        raise Unmeasured("hardware", "SIMD is judged only on a processor with AVX2.")
    finding = Finding(
        code=Code.SCALAR_CPU,
        message=f"For {run.call}, {_simd_share(work):.0%} of the arithmetic instructions behind "
        f"the answer work on four or more numbers at once, and {MIN_WIDE_SHARE:.0%} should.",
        hint="A compiler keeps a sum in order unless it is told that it need not. It also wants "
        "a loop with no branch and no call, over cells that lie side by side.",
    )
    raise Failure(finding.at(run.returned_at))


def _is_threaded(work: CpuWork) -> bool:
    return busiest_share(work) <= MAX_THREAD_SHARE and work.may_overlap


def _is_vectorised(work: CpuWork) -> bool:
    return _simd_share(work) >= MIN_WIDE_SHARE


def _simd_share(work: CpuWork) -> float:
    share = _wide_share(work.threads)
    if _share_without_extras(work) <= MAX_THREAD_SHARE:
        return max(share, _wide_share(_by_results(work)[1:]))
    return share


def busiest_share(work: CpuWork) -> float:
    return min(_by_results(work)[0].results / work.results, _share_without_extras(work))


def _share_without_extras(work: CpuWork) -> float:
    """The largest share, if the busiest thread's is just what the others leave of the needed work.

    What it does beyond that, such as checking the answer, is no part of the task.
    """
    busiest, *others = _by_results(work)
    made = sum(thread.results for thread in others)
    if not (made and work.needed_uses):
        return 1
    unrepeated = (work.results - busiest.sole_results) / made
    if unrepeated <= _MIN_UNREPEATED:
        return 1
    done = sum(thread.meetings for thread in others) * unrepeated
    whole = max(work.needed_uses, done)
    return max(whole - done, *(thread.meetings for thread in others)) / whole


def _by_results(work: CpuWork) -> list[ThreadWork]:
    return sorted(work.threads, key=lambda thread: -thread.results)


def _wide_share(threads: list[ThreadWork]) -> float:
    return sum(t.wide for t in threads) / max(sum(t.instructions for t in threads), 1)


def _work_of(run: Run) -> CpuWork:
    work = run.trace.cpu
    if work is None and run.trace.launches:
        message = f"For {run.call}, a kernel is launched. These points are for the CPU's work."
        raise Failure(
            Finding(code=Code.SERIAL_CPU, message=message).at(run.trace.launches[0].where)
        )
    if work is None:
        raise UsageError("Give this assertion a run that watch_threads has returned.")
    if work.unseen:
        reason = plain(work.unseen, 300)
        end = "" if reason.endswith("?") else "."
        raise Unmeasured("unsupported", f"The CPU's work could not be counted: {reason}{end}")
    return work

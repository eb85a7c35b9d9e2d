"""Judges the costs that the virtual GPU counted for each line.

`MEASURES` names each cost that a check can limit, with the words of its finding. `assert_cost`
compares a call with a limit, and blames the heaviest line. `advice` reports lines that are
wasteful whatever the assignment asks.
"""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple, TypeVar

import msgspec

from grader.checks.assertions.method import no_gpu_work, require_written_kernels
from grader.checks.calling.run import Run
from grader.checks.outcomes import Failure
from grader.model.codes import Code
from grader.model.costs import LineCost, LineStores
from grader.model.errors import UsageError
from grader.model.finding import Finding
from grader.model.trace import Trace

# Advice is for a line that is this bad, and that holds this share of its kernel's cost.
_WASTEFUL = 4
_CONFLICTED = 2
_SHARE = 0.2
_MIN_REWRITTEN = 0.5  # of a line's stores
_MIN_EFFORT = 0.02  # of the largest call's; a tiny case says nothing about cost

Line = TypeVar("Line", bound=LineCost | LineStores)


class _Measure(NamedTuple):
    weight: str  # the field that says how much a line matters
    code: str
    message: str
    hint: str


_COALESCING = (
    Code.UNCOALESCED,
    "On average, a warp's access here touches {0.sectors_per_request:.3g} sectors of 32 bytes, "
    "{0.sector_waste:.2g} times as many as its data needs.",
    "Neighbouring threads should use neighbouring cells. Which index follows the thread's x?",
)
_DIVERGENCE = (
    "divergent_branches",
    Code.DIVERGENT_BRANCH,
    "At {0.divergence:.0%} of the branches here, the threads of one warp go both ways.",
    "A warp runs both ways in turn. Can neighbouring threads be given the same choice?",
)
MEASURES = {
    "sectors_per_request": _Measure("sectors", *_COALESCING),
    "sector_waste": _Measure("sectors", *_COALESCING),
    "bank_ways": _Measure(
        "passes",
        Code.BANK_CONFLICT,
        "On average, a warp's access to shared memory here takes {0.bank_ways:.3g} times as long "
        "as it could.",
        "Words that lie a multiple of 32 apart share a bank, which serves one at a time. "
        "How far apart are the cells of neighbouring threads?",
    ),
    "divergence": _Measure(*_DIVERGENCE),
    "divergent_branches": _Measure(
        *_DIVERGENCE[:2],
        "The threads of one warp go both ways at {0.divergent_branches:,.0f} branches here.",
        _DIVERGENCE[3],
    ),
    "branches": _Measure(
        "branches",
        Code.LOOP_OVERHEAD,
        "Warps pass {0.branches:,.0f} branches here.",
        "Each turn of a loop ends in a test and a branch. With a constant number of turns, "
        "the compiler can unroll it.",
    ),
    "device_bytes": _Measure(
        "sectors",
        Code.MEMORY_TRAFFIC,
        "This line moves {0.device_bytes:,.0f} bytes to or from device memory, in whole sectors.",
        "Do several threads load the same cell? A block can fetch it once and share it.",
    ),
    "device_requests": _Measure(
        "device_requests",
        Code.MEMORY_TRAFFIC,
        "Warps make {0.device_requests:,.0f} requests to device memory here.",
        "Do several threads load the same cell? A block can fetch it once and share it.",
    ),
    "shared_requests": _Measure(
        "shared_requests",
        Code.MEMORY_TRAFFIC,
        "Warps make {0.shared_requests:,.0f} requests to shared memory here.",
        "A request takes a turn, however few of the warp's threads join in. Can they all take "
        "part, or pass their values to each other by shuffles?",
    ),
    "writes": _Measure(
        "writes",
        Code.MEMORY_TRAFFIC,
        "This line makes {0.writes:,.0f} atomic updates or stores to device memory.",
        "Can the threads of a block combine their values first, so that few of them write?",
    ),
    "float64_operations": _Measure(
        "float64_operations",
        Code.FLOAT64_ARITHMETIC,
        "This line does {0.float64_operations:,} operations in float64.",
        "A plain 0.5 is a float64, and so is whatever it touches. In C, write 0.5f. In Numba, "
        "4 times a float32 is a float64 too. "
        "Most cards are many times slower at that than at float32.",
    ),
    "bus_bytes": _Measure(
        "bus_bytes",
        Code.BUS_TRAFFIC,
        "This line moves {0.bus_bytes:,.0f} bytes to or from mapped host memory.",
        "Each access to host memory crosses the bus. Can a block fetch a cell once and share it?",
    ),
}
_BRANCHING_HINT = (
    "These are not the tests of a loop, so unrolling will not help. They come from a condition, or "
    "from inside a function such as pow. Can a product or a reciprocal root do instead?"
)
_RATIOS = {"sectors_per_request", "sector_waste", "bank_ways", "divergence"}


Per = Literal["call", "launch", "warp", "thread", "cell"]


def assert_cost(run: Run, measure: str, *, at_most: float, per: Per = "call") -> None:
    """Over all the kernels of this call, a counted cost stays within the limit.

    `per` divides a count by the launches, by the warps or threads launched, or by the largest
    argument's cells.
    """
    __tracebackhide__ = True
    if over := excess(run, measure, at_most, per):
        raise Failure(over[1])


def excess(run: Run, measure: str, at_most: float, per: Per) -> tuple[float, Finding] | None:
    """The cost, if it is over the limit, and the line that weighs most."""
    if measure not in MEASURES:
        raise UsageError(f"There is no cost {measure!r}. Choose from: {', '.join(MEASURES)}.")
    require_written_kernels(run)
    if not all(launch.work for launch in run.trace.launches):
        raise UsageError("Only the virtual GPU counts costs, and this run was on hardware.")
    divisors = {"call": 1} if measure in _RATIOS else _divisors(run)
    if per not in divisors:
        raise UsageError(f"{measure} cannot be per {per!r}. Choose from: {', '.join(divisors)}.")
    if not run.trace.launches:  # which would cost nothing
        raise no_gpu_work(f"No kernel was launched for {run.call}.", run.returned_at)
    lines: Sequence[LineCost | LineStores] = run.trace.costs
    if measure == "writes":
        lines = run.trace.stores
    if measure in _RATIOS:
        total = getattr(LineCost.total(run.trace.costs), measure)
    else:
        total = sum(getattr(line, measure) for line in lines) / max(divisors[per], 1)
    if total > at_most * (1 + 1e-9):
        above = [line for line in lines if getattr(line, measure) > at_most]
        heaviest = _heaviest(measure, above or lines)
        finding = _finding(measure, heaviest)
        if measure == "branches" and heaviest.where in run.trace.branching_lines:
            finding = msgspec.structs.replace(finding, hint=_BRANCHING_HINT)
        amount = _number(total) + ("" if per == "call" else f" a {per}")
        overall = f" Over the whole call that makes {amount}, and the limit is {_number(at_most)}."
        message = finding.message + overall
        return total, msgspec.structs.replace(finding, severity="error", message=message)
    return None


def _number(value: float) -> str:
    return f"{value:,.0f}" if value >= 1000 else f"{value:.4g}"


def _divisors(run: Run) -> dict[str, int]:
    own = (launch for launch in run.trace.launches if not launch.by_library)
    sizes = [(math.prod(launch.grid), math.prod(launch.block)) for launch in own]
    return {
        "call": 1,
        "launch": len(sizes),
        "warp": sum(blocks * math.ceil(threads / 32) for blocks, threads in sizes),
        "thread": sum(blocks * threads for blocks, threads in sizes),
        "cell": max((array.size for array in run.input_arrays), default=1),
    }


def steady_advice(runs: Sequence[Run]) -> list[Finding]:
    """The advice that holds for most of the larger calls, and not just for one odd shape."""
    efforts = {run: sum(op.work.effort for op in run.trace.launches if op.work) for run in runs}
    least = _MIN_EFFORT * max(efforts.values(), default=0)
    large = sorted((run for run in runs if efforts[run] > least), key=efforts.__getitem__)
    given = [item for run in large for item in advice(run.trace) if not _is_asked_for(item, run)]
    votes = Counter((finding.code, finding.file, finding.line) for finding in given)
    latest = {(finding.code, finding.file, finding.line): finding for finding in given}
    return [finding for key, finding in latest.items() if 2 * votes[key] > len(large)]


def _is_asked_for(finding: Finding, run: Run) -> bool:
    has_doubles = any(array.dtype == "float64" for array in run.input_arrays)
    return has_doubles and finding.code == MEASURES["float64_operations"].code


def advice(trace: Trace) -> Iterator[Finding]:
    """For each of the student's kernels and each kind of cost, the line most worth mending."""
    for kernel in dict.fromkeys(op.name for op in trace.launches if not op.by_library):
        yield from _accumulation([stores for stores in trace.stores if stores.kernel == kernel])
        lines = [cost for cost in trace.costs if cost.kernel == kernel]
        total = LineCost.total(lines)
        suspects = {
            "sector_waste": [c for c in lines if c.sector_waste >= _WASTEFUL],
            "bank_ways": [c for c in lines if c.bank_ways >= _CONFLICTED],
            "float64_operations": [c for c in lines if c.float64_operations and total.promotions],
        }
        for measure, bad in suspects.items():
            weight = MEASURES[measure].weight
            least = _SHARE * getattr(total, weight)
            if heavy := [cost for cost in bad if cost.where and getattr(cost, weight) >= least]:
                yield _finding(measure, _heaviest(measure, heavy))


def _accumulation(lines: list[LineStores]) -> Iterator[Finding]:
    repeating = [line for line in lines if line.where and line.rewritten >= _MIN_REWRITTEN]
    if repeating:
        yield Finding(
            code=Code.GLOBAL_ACCUMULATION,
            message="Each thread stores to the same cell of device memory here, on every turn of "
            "its loop.",
            hint="A local variable lives in a register. Could the cell be written just once?",
        ).at(max(repeating, key=lambda line: line.count).where)


def _heaviest(measure: str, costs: Sequence[Line]) -> Line:
    return max(costs, key=lambda cost: float(getattr(cost, MEASURES[measure].weight)))


def _finding(measure: str, cost: LineCost | LineStores) -> Finding:
    _, code, message, hint = MEASURES[measure]
    finding = Finding(code=code, severity="advice", message=message.format(cost), hint=hint)
    return finding.at(cost.where)

"""What a launch would gain if one cause of slowness were mended.

Each function here returns the demand without its cause, or None if the launch does not have it.
"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from grader.model.card import Card
from grader.model.forecast import Bound, Cause
from grader.vgpu.forecast.bounds import Time, time_of
from grader.vgpu.forecast.caches import Floats
from grader.vgpu.forecast.demand import MEMORIES, PIPES, SHARED_DELAY, Demand
from grader.vgpu.forecast.requests import LOCAL_REGION
from grader.vgpu.forecast.traffic import Traffic

Rows = NDArray[np.bool_]

_GOOD_BLOCK, _LEAST_BLOCK = 256, 128
_LEAST_WIDTH = 8  # threads, for their words to fill a sector
_LEAST_REREADS = 8  # with fewer, the caches do as well as a tile
_BEYOND_L1 = (Bound.L2, Bound.DRAM, Bound.BUS)


class Mended(NamedTuple):
    demand: Demand
    rows: Rows | None  # that have the cause, unless it is the launch's line that has
    figures: Floats | float  # for the message


class Outcome(NamedTuple):
    cause: Cause
    site: int | None
    ms: float  # of the mended launch
    figure: float
    gain_when_full: float


def outcomes(demand: Demand, traffic: Traffic, card: Card) -> Iterator[Outcome]:
    now = time_of(demand, card)
    full = time_of(_filling(demand, card), card)
    for cause, mend in _MENDS.items():
        mended = mend(demand, traffic, card)
        if not mended or (mended.rows is not None and not (mended.rows * demand.passes).any()):
            continue
        then = time_of(mended.demand, card)
        site, figure = _blamed(mended, demand, now, then)
        gain = full.ms / time_of(_filling(mended.demand, card), card).ms
        yield Outcome(cause, site, then.ms, figure, gain)


def repeated(demand: Demand, times: float) -> Demand:
    """As one launch with so many times the blocks."""
    shape = demand.shape._replace(blocks=demand.shape.blocks * times)
    return replace(demand, shape=shape, passes=demand.passes * times)


def spread(demand: Demand, times: float) -> Demand:
    """The same work, over so many times the blocks."""
    shape = demand.shape._replace(blocks=demand.shape.blocks * times)
    least = np.minimum(demand.in_series, 1)  # every block has the code outside the loops
    in_series = np.maximum(demand.in_series / times, least)
    growth = np.where(demand.in_series > 0, in_series * times / (demand.in_series + 1e-12), 1)
    return replace(demand, shape=shape, in_series=in_series, passes=demand.passes * growth)


def _filling(demand: Demand, card: Card) -> Demand:
    return repeated(
        demand, max(16 * card.most_blocks * card.multiprocessors / demand.shape.blocks, 1)
    )


def _blamed(mended: Mended, demand: Demand, now: Time, then: Time) -> tuple[int | None, float]:
    """The line that would save most, and the figure of its instruction that would."""
    if mended.rows is None:
        return None, float(np.max(mended.figures))
    saved = (np.maximum(now.by_row - then.by_row, 0) + 1e-6 * now.by_row + 1e-15) * mended.rows
    site = int(np.bincount(demand.code.sites, saved).argmax())
    row = (saved * (demand.code.sites == site)).argmax()
    return site, float(np.broadcast_to(mended.figures, saved.shape)[row])


def _scaled(
    demand: Demand, rows: Rows, factors: dict[Bound, Floats | float], delays: Floats | None = None
) -> Demand:
    cycles = {
        bound: old * np.where(rows, factors.get(bound, 1), 1)
        for bound, old in demand.cycles.items()
    }
    delays = demand.delays if delays is None else np.where(rows, delays, demand.delays)
    return replace(demand, cycles=cycles, delays=delays)


def _all_by(bounds: Iterable[Bound], factor: float) -> dict[Bound, Floats | float]:
    return dict.fromkeys(bounds, factor)


def _ratio(needed: Floats, actual: Floats) -> Floats:
    return np.where(actual > 0, np.minimum(needed / np.maximum(actual, 1e-12), 1), 1)


def _is_atomic(demand: Demand, traffic: Traffic) -> Rows:
    return traffic.queue[demand.probes] > 0


def _is_scattered(demand: Demand, traffic: Traffic) -> Rows:
    sectors, needed = traffic.sectors[demand.probes], traffic.needed_sectors[demand.probes]
    is_local = traffic.regions[demand.probes] == LOCAL_REGION
    return (sectors >= 2 * needed) & (sectors >= 4) & ~is_local & ~_is_atomic(demand, traffic)  # type: ignore[no-any-return]


def _without_conflicts(demand: Demand, traffic: Traffic) -> tuple[Floats, Floats]:
    """What is left of each row's passes, and its delay."""
    passes = traffic.passes[demand.probes]
    needed = np.minimum(np.maximum(traffic.needed_passes[demand.probes], 1), passes)
    return _ratio(needed, passes), np.maximum(demand.delays - 2 * (passes - needed), 0)


def _is_too_narrow(demand: Demand, traffic: Traffic) -> Rows:
    """Scattered only in that each row of a small block fills a part of one sector."""
    shape = demand.shape
    is_narrow = shape.threads < _LEAST_BLOCK and 1 < shape.width < _LEAST_WIDTH
    has_a_sector_a_row = traffic.sectors[demand.probes] <= min(shape.threads, 32) / shape.width
    return _is_scattered(demand, traffic) & has_a_sector_a_row & is_narrow


def _coalesced(demand: Demand, traffic: Traffic, card: Card, rows: Rows) -> Demand:
    passes, delays = _without_conflicts(demand, traffic)
    needed = traffic.needed_sectors[demand.probes] * 32e-9 * card.hertz
    rates = {Bound.L2: 0.8 * card.l2_gb_s, Bound.DRAM: card.dram_gb_s, Bound.BUS: card.bus_gb_s}
    factors: dict[Bound, Floats | float] = {Bound.L1: passes}
    factors |= {bound: _ratio(needed / rate, demand.cycles[bound]) for bound, rate in rates.items()}
    return _scaled(demand, rows, factors, delays)


def _uncoalesced(demand: Demand, traffic: Traffic, card: Card) -> Mended:
    rows = _is_scattered(demand, traffic) & ~_is_too_narrow(demand, traffic)
    return Mended(_coalesced(demand, traffic, card, rows), rows, traffic.sectors[demand.probes])


def _bank_conflicts(demand: Demand, traffic: Traffic, card: Card) -> Mended:
    passes, delays = _without_conflicts(demand, traffic)
    rows = traffic.is_shared[demand.probes] & (passes <= 0.6) & ~_is_atomic(demand, traffic)
    figures = traffic.passes[demand.probes]
    return Mended(_scaled(demand, rows, {Bound.L1: passes}, delays), rows, figures)


def _no_reuse(demand: Demand, traffic: Traffic, card: Card) -> Mended:
    """Tiles in shared memory, or larger ones. Their addresses need no arithmetic."""
    is_local = traffic.regions[demand.probes] == LOCAL_REGION
    rows = (demand.rereads >= _LEAST_REREADS) & ~_is_scattered(demand, traffic) & ~is_local
    rows &= ~_is_atomic(demand, traffic)
    code, factors = demand.code, _all_by(_BEYOND_L1, 1 / 4)
    factors[Bound.L1] = _ratio(np.full(len(rows), 0.75), demand.cycles[Bound.L1])
    mended = _scaled(demand, rows, factors, np.minimum(demand.delays, SHARED_DELAY))
    is_address = np.isin(code.sites, code.sites[rows]) & (demand.cycles[Bound.INTEGER] > 0)
    is_address &= ~code.is_slow & (demand.in_series > 1)
    mended = _scaled(mended, is_address, dict.fromkeys(PIPES, 1 / 8), demand.delays / 8)
    return Mended(mended, rows, demand.rereads)


def _few_threads(demand: Demand, traffic: Traffic, card: Card) -> Mended | None:
    shape = demand.shape
    fitting = shape._replace(blocks=1e12).running(card)
    turns = float(np.average(demand.in_series, weights=demand.passes + 1e-12))
    if shape.blocks > fitting / 2 or turns < 2:
        return None
    return Mended(
        spread(demand, min(fitting / shape.blocks, turns)), None, shape.blocks * shape.threads
    )


def _small_blocks(demand: Demand, traffic: Traffic, card: Card) -> Mended | None:
    shape = demand.shape
    joined = min(_GOOD_BLOCK // shape.threads, max(int(shape.blocks) // card.multiprocessors, 1))
    if shape.threads >= _LEAST_BLOCK or joined < 2:
        return None
    demand = _coalesced(demand, traffic, card, _is_too_narrow(demand, traffic))
    larger = shape._replace(
        blocks=shape.blocks / joined,
        threads=shape.threads * joined,
        shared_bytes=shape.shared_bytes * joined,
    )
    fewer = larger.warps / (shape.warps * joined)
    cycles = demand.cycles | {Bound.DRAM: demand.cycles[Bound.DRAM] / fewer}
    mended = replace(demand, shape=larger, passes=demand.passes * fewer, cycles=cycles)
    return Mended(mended, None, shape.threads)


def _big_blocks(demand: Demand, traffic: Traffic, card: Card) -> Mended | None:
    leaner = demand.shape._replace(registers=32, shared_bytes=0)
    if leaner.resident(card) <= demand.shape.resident(card):
        return None
    return Mended(replace(demand, shape=leaner), None, demand.shape.occupancy(card))


def _divergence(demand: Demand, traffic: Traffic, card: Card) -> Mended:
    """The same work in full warps, and by all the warps of a block."""
    shape = demand.shape
    share = demand.lanes / (shape.threads / shape.warps)
    rows = (share < 0.75) & ~_is_atomic(demand, traffic)
    passes = demand.passes * np.where(rows, share, 1)
    evenly = np.maximum(passes / shape.blocks / shape.warps, np.minimum(demand.in_series, 1))
    cycles = {
        b: c / np.where(rows, share, 1) if b in MEMORIES else c for b, c in demand.cycles.items()
    }
    in_series = np.where(rows, np.minimum(evenly, demand.in_series), demand.in_series)
    mended = replace(demand, passes=passes, in_series=in_series, cycles=cycles)
    return Mended(mended, rows, demand.lanes)


def _float64(demand: Demand, traffic: Traffic, card: Card) -> Mended | None:
    """Only where float32 values are widened. Data in float64 is the problem's own."""
    code = demand.code
    widens = [op.opcode == "cvt" and op.types == ["f64", "f32"] for op in code.instructions]
    if not (demand.passes * widens).any():
        return None
    rows = (demand.cycles[Bound.FLOAT64] > 0) & ~code.is_conversion
    cheaper = np.where(code.costs[:, 1] > 1, 0.25, 1)  # a root or a quotient takes fewer steps
    factors: dict[Bound, Floats | float] = {Bound.FLOAT64: 0, Bound.ISSUE: cheaper}
    mended = _scaled(demand, rows, factors, demand.delays / 2)
    mended = _scaled(mended, code.is_conversion, dict.fromkeys(PIPES, 0), 0 * demand.delays)
    return Mended(mended, rows | code.is_conversion, 0)


def _slow_maths(demand: Demand, traffic: Traffic, card: Card) -> Mended:
    """A product, or one reciprocal root, in place of each."""
    code = demand.code
    is_expanded = code.costs[:, :5].sum(axis=1) > 4  # by the assembler, as a division is
    left = np.where(is_expanded, np.where(code.costs[:, 1] > 0, 0.4, 0.15), 0.1)
    mended = _scaled(demand, code.is_slow, dict.fromkeys(PIPES, left), demand.delays * left)
    is_local = traffic.regions[demand.probes] == LOCAL_REGION
    mended = _in_registers(mended, is_local & code.is_trigonometry)
    is_branch = code.is_slow & [op.opcode == "bra" for op in code.instructions]
    overlap = np.where(is_branch, 10 * code.overlap, code.overlap)
    return Mended(replace(mended, code=replace(code, overlap=overlap)), code.is_slow, 0)


def _atomics(demand: Demand, traffic: Traffic, card: Card) -> Mended:
    """Each block adds up by itself first."""
    rows, factors = (
        _is_atomic(demand, traffic),
        _all_by(MEMORIES, 0.01),
    )
    factors[Bound.L1] = _ratio(np.full(len(rows), 4.0), demand.cycles[Bound.L1])
    return Mended(_scaled(demand, rows, factors), rows, demand.passes * demand.lanes)


def _local_arrays(demand: Demand, traffic: Traffic, card: Card) -> Mended:
    rows = (traffic.regions[demand.probes] == LOCAL_REGION) & ~demand.code.is_trigonometry
    return Mended(_in_registers(demand, rows), rows, 0)


def _in_registers(demand: Demand, rows: Rows) -> Demand:
    factors = _all_by(MEMORIES, 0)
    factors[Bound.L1] = _ratio(np.full(len(rows), 0.5), demand.cycles[Bound.L1])
    return _scaled(demand, rows, factors, np.minimum(demand.delays, 10))


def _bus(demand: Demand, traffic: Traffic, card: Card) -> Mended:
    """From device memory. The copies are not the kernel's time."""
    over_bus = demand.cycles[Bound.BUS]
    delays = np.minimum(demand.delays, card.dram_delay_cycles)
    mended = _scaled(demand, over_bus > 0, {Bound.BUS: card.bus_gb_s / card.dram_gb_s}, delays)
    return Mended(mended, over_bus > 0, 0)


_MENDS: dict[Cause, Callable[[Demand, Traffic, Card], Mended | None]] = {
    Cause.UNCOALESCED: _uncoalesced,
    Cause.BANK_CONFLICTS: _bank_conflicts,
    Cause.NO_REUSE: _no_reuse,
    Cause.FEW_THREADS: _few_threads,
    Cause.SMALL_BLOCKS: _small_blocks,
    Cause.BIG_BLOCKS: _big_blocks,
    Cause.DIVERGENCE: _divergence,
    Cause.FLOAT64: _float64,
    Cause.SLOW_MATHS: _slow_maths,
    Cause.ATOMICS: _atomics,
    Cause.LOCAL_ARRAYS: _local_arrays,
    Cause.BUS: _bus,
}

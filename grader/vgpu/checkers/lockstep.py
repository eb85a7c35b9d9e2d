"""Lines up the logs of a warp's lanes as hardware would have run them.

Lanes that are furthest behind go first, so those that part at a branch meet again after it.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from grader.vgpu.execution.lowering.meters import Meters
from grader.vgpu.execution.runtime.layout import LOG_ENTRIES

_MAX_RUNS = 300  # of a warp that keeps parting and meeting, the start is sample enough
_FINISHED = 2**62


class Requests(NamedTuple):
    """One row for each time that some lanes passed a probe together."""

    probes: NDArray[np.int64]
    lanes: NDArray[np.int64]  # how many
    values: NDArray[np.int64]  # by lane; an idle lane repeats an active one's


def line_up(log: NDArray[np.void], meters: Meters) -> Requests | None:
    lengths = log["lengths"]
    if not lengths.any():
        return None
    entries = log["entries"][:, : lengths.max()]
    probes, values = entries[..., 0], entries[..., 1]
    ranks = _ranks(probes, lengths, meters)
    everyone, cursors = np.arange(32), np.zeros(32, np.int64)
    runs: list[Requests] = []
    window = 64
    while len(runs) < _MAX_RUNS and cursors.max() < LOG_ENTRIES:
        next_ranks = ranks[everyone, cursors]
        leader = next_ranks.argmin()
        if next_ranks[leader] == _FINISHED:
            break
        next_probes = probes[everyone, np.minimum(cursors, probes.shape[1] - 1)]
        group = (next_ranks == next_ranks[leader]) & (next_probes == next_probes[leader])
        lanes = np.where(group, everyone, leader)
        ahead = cursors[lanes] + np.arange(min(window, (lengths - cursors)[group].min()))[:, None]
        seen = probes[lanes, ahead]
        together = (seen == seen[:, :1]).all(axis=1)
        together &= ranks[leader, ahead[:, 0]] < next_ranks[~group].min(initial=_FINISHED)
        together[0] = True
        steps = len(together) if together.all() else int(together.argmin())
        counts = np.full(steps, group.sum())
        runs.append(Requests(seen[:steps, 0], counts, values[lanes, ahead[:steps]]))
        cursors[group] += steps
        window = 16 + 4 * steps
    return Requests(*map(np.concatenate, zip(*runs, strict=True)))


def _ranks(
    probes: NDArray[np.int64], lengths: NDArray[np.int64], meters: Meters
) -> NDArray[np.int64]:
    """How far along each lane is while it heads for each of its entries, and then for its end."""
    positions = [probe.position for probe in meters.probes]
    ranks = np.array([meters.flow.rank(position) for position in positions])[probes]
    turns = (ranks[:, 1:] < ranks[:, :-1]) | (probes[:, 1:] == probes[:, :-1])
    pairs, which = np.unique(
        probes[:, :-1][turns] * len(positions) + probes[:, 1:][turns], return_inverse=True
    )
    steps = (divmod(int(pair), len(positions)) for pair in pairs)
    turn_ranks = [meters.flow.rank_of_step(positions[a], positions[b]) for a, b in steps]
    ranks[:, 1:][turns] = np.array(turn_ranks, np.int64)[which]
    ranks = np.pad(ranks, ((0, 0), (0, 1)))
    ranks[np.arange(ranks.shape[1]) >= lengths[:, None]] = _FINISHED
    return ranks

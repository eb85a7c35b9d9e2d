"""Which worker and which card get the next job."""

from collections import Counter
from typing import NamedTuple


class Slot(NamedTuple):
    """Where one job runs."""

    address: str  # a worker's
    card: str = ""


class Capacity(NamedTuple):
    address: str
    threads: int
    cards: dict[str, int]  # the slots of each, which all workers that see it share


def free_slot(workers: list[Capacity], taken: list[Slot], *, with_card: bool) -> Slot | None:
    """On the least busy card. Other work goes first to the workers that have no card."""
    on_worker = Counter(slot.address for slot in taken)
    on_card = Counter(slot.card for slot in taken)
    workers = [worker for worker in workers if on_worker[worker.address] < worker.threads]
    workers.sort(key=lambda worker: (bool(worker.cards), on_worker[worker.address]))
    if not with_card:
        return Slot(workers[0].address) if workers else None
    slots = [
        Slot(worker.address, card)
        for worker in workers
        for card, room in worker.cards.items()
        if on_card[card] < room
    ]
    return min(slots, key=lambda slot: on_card[slot.card], default=None)

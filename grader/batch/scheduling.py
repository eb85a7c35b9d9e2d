"""Which worker and which card get the next job."""

from collections import Counter
from typing import NamedTuple


class Seat(NamedTuple):
    address: str  # a worker's
    card: str = ""


class Offer(NamedTuple):
    address: str
    threads: int
    cards: dict[str, int]  # the seats of each, which all workers that see it share


def free_seat(offers: list[Offer], taken: list[Seat], *, with_card: bool) -> Seat | None:
    """On the least busy card. Other work goes first to the workers that have no card."""
    on_worker = Counter(seat.address for seat in taken)
    on_card = Counter(seat.card for seat in taken)
    offers = [offer for offer in offers if on_worker[offer.address] < offer.threads]
    offers.sort(key=lambda offer: (bool(offer.cards), on_worker[offer.address]))
    if not with_card:
        return Seat(offers[0].address) if offers else None
    seats = [
        Seat(offer.address, card)
        for offer in offers
        for card, room in offer.cards.items()
        if on_card[card] < room
    ]
    return min(seats, key=lambda seat: on_card[seat.card], default=None)

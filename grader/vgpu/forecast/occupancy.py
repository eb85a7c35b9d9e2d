"""How many blocks of a launch a card holds at once."""

import math
from typing import Literal, NamedTuple

from grader.model.card import Card
from grader.vgpu.forecast.requests import warps_in

Limit = Literal["grid", "blocks", "registers", "shared", "threads"]

_REGISTERS = 65536  # of a multiprocessor


class Shape(NamedTuple):
    blocks: float
    threads: int
    registers: int
    shared_bytes: int
    width: int  # of a block, in threads along x

    @property
    def warps(self) -> int:
        return warps_in(self.threads)

    def limits(self, card: Card) -> dict[Limit, int]:
        """On the blocks of one multiprocessor."""
        return {
            "threads": card.most_warps // self.warps,
            "blocks": card.most_blocks,
            "registers": _REGISTERS // (32 * self.warps * self.registers),
            "shared": int(card.shared_kb * 1024) // (self.shared_bytes + 1024),
            "grid": math.ceil(self.blocks / card.multiprocessors),
        }

    def resident(self, card: Card) -> int:
        return max(min(self.limits(card).values()), 1)

    def running(self, card: Card) -> float:
        """The blocks on the whole card."""
        return min(self.blocks, self.resident(card) * card.multiprocessors)

    def occupancy(self, card: Card) -> float:
        return min(self.running(card) * self.warps / card.multiprocessors / card.most_warps, 1)


def registers_for(live: int, threads: int) -> int:
    """From the most values that are alive at once. The assembler tries hard to stay within 32."""
    fitting = _REGISTERS // (32 * warps_in(threads))
    return min(32 if live <= 44 else -(-live // 8) * 8, fitting, 255)

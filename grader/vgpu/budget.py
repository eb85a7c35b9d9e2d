"""How much the virtual GPU takes on."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Budget:
    """Work is limited in steps (see layout.py), not seconds, so a slow laptop gives one verdict."""

    memory_bytes: int = 512 << 20  # with its shadow, it fits inside a worker's memory limit
    block_steps: int = 5_000_000_000
    call_steps: int = 40_000_000_000
    operations: int = 200_000
    printed_characters: int = 256 << 10  # by kernels; more than any report keeps
    cores: int = 1  # on more, float atomics add up in any order, as they do on hardware

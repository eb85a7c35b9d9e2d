"""What the lines of a kernel cost, as the virtual GPU counted them."""

from typing import Any

import msgspec

from grader.model.finding import Location

SECTOR_BYTES = 32


class LineCost(msgspec.Struct, kw_only=True):
    """A request is one access by one warp. Counts of requests are scaled up from sampled warps."""

    kernel: str
    where: Location | None = None
    device_requests: float = 0
    sectors: float = 0  # of 32 bytes
    needed_sectors: float = 0  # if each request's data lay side by side
    shared_requests: float = 0
    passes: float = 0  # through the banks of shared memory
    needed_passes: float = 0  # with no bank conflict
    branches: float = 0
    divergent_branches: float = 0
    float64_operations: int = 0  # by all threads, exactly
    tensor_operations: int | msgspec.UnsetType = msgspec.UNSET  # products that tensor cores add up
    promotions: int = 0  # from float32 to float64
    bus_bytes: float = 0  # to and from mapped host memory

    @classmethod
    def total(cls, costs: list["LineCost"]) -> "LineCost":
        counts = [name for name in cls.__struct_fields__ if name not in ("kernel", "where")]
        sums: dict[str, Any] = {n: sum(getattr(c, n) or 0 for c in costs) for n in counts}
        sums["tensor_operations"] = sums["tensor_operations"] or msgspec.UNSET
        return cls(kernel="", **sums)

    @property
    def sectors_per_request(self) -> float:
        return self.sectors / (self.device_requests or 1)

    @property
    def device_bytes(self) -> float:
        return self.sectors * SECTOR_BYTES

    @property
    def sector_waste(self) -> float:
        """1 when perfectly coalesced."""
        return self.sectors / self.needed_sectors if self.needed_sectors else 1

    @property
    def bank_ways(self) -> float:
        """1 when free of conflicts."""
        return self.passes / self.needed_passes if self.needed_passes else 1

    @property
    def divergence(self) -> float:
        """The share of branches at which a warp's lanes went both ways."""
        return self.divergent_branches / (self.branches or 1)


class LineStores(msgspec.Struct, kw_only=True):
    """A line's stores to device or mapped memory, and its atomics."""

    kernel: str
    where: Location | None = None
    count: float = 0  # by all threads, less the atomics on shared memory
    writes: float = 0  # each request's distinct cells, and every atomic
    rewritten: float = 0  # the share that went to the cell of that thread's store before


class ThreadAccesses(msgspec.Struct, kw_only=True):
    """The most accesses to device memory that one thread is known to make in a launch."""

    kernel: str
    reads: float
    writes: float  # with the atomics
    read_at: Location | None  # the line that makes most
    written_at: Location | None

"""How long work would take on a named card, where the time goes, and what would save some."""

from enum import StrEnum
from typing import Annotated, Literal

import msgspec

from grader.model.finding import Location
from grader.model.trace import Dim3, Direction

LEAST_GAIN = 1.1  # advice that would gain less is left out


class Bound(StrEnum):
    """The part of the card that a kernel waits for most."""

    DRAM = "dram"
    L2 = "l2"
    L1 = "l1"  # with shared memory, which is the same hardware
    BUS = "bus"
    ATOMICS = "atomics"
    ISSUE = "issue"
    FLOAT32 = "float32"
    FLOAT64 = "float64"
    INTEGER = "integer"
    SPECIAL = "special"
    TENSOR = "tensor"
    LATENCY = "latency"
    BLOCKS = "blocks"
    LAUNCH = "launch"


class Cause(StrEnum):
    UNCOALESCED = "uncoalesced"
    NO_REUSE = "no-reuse"
    FEW_THREADS = "few-threads"
    SMALL_BLOCKS = "small-blocks"
    BIG_BLOCKS = "big-blocks"
    BANK_CONFLICTS = "bank-conflicts"
    DIVERGENCE = "divergence"
    FLOAT64 = "float64"
    SLOW_MATHS = "slow-maths"
    ATOMICS = "atomics"
    LOCAL_ARRAYS = "local-arrays"
    MANY_LAUNCHES = "many-launches"
    MANY_COPIES = "many-copies"
    BUS = "bus"


class Saving(msgspec.Struct, kw_only=True):
    """What mending one cause would take off the time."""

    cause: Cause
    where: Location | None
    ms: float  # over all the launches or copies of its row
    figure: float = 0  # for its message, such as the sectors of a request
    gain_when_full: float = 1  # of the kernel, on a problem that fills the card


class LineTime(msgspec.Struct):
    where: Location | None
    ms: float  # over all the launches of its row


class WarpAccess(msgspec.Struct, kw_only=True):
    """What one warp's lanes touched in one instruction."""

    where: Location | None
    space: Literal["device", "shared"]
    is_store: bool
    width: int  # in bytes
    offsets: list[int]  # of the active lanes, in bytes from a multiple of 128


class KernelProfile(msgspec.Struct, kw_only=True):
    """The launches of one kernel by one line. The details are those of the longest."""

    kernel: str
    where: Location | None
    grid: Dim3
    block: Dim3
    by_library: bool = False
    count: int = 0
    ms: float = 0  # of them all
    bound: Bound
    busy: dict[Bound, float] = {}  # the share of the time that each part alone would take
    occupancy: float = 0  # the share of the card's room for warps that it fills
    occupancy_limit: Literal["grid", "blocks", "registers", "shared", "threads"] = "threads"
    registers: int = 0  # a thread, estimated
    shared_bytes: int = 0  # a block
    precision: Literal["float32", "float64", "tensor"] = "float32"  # of most of its arithmetic
    flops: float = 0  # of them all
    nbytes: float = 0  # that they all move to and from device memory, or over the bus
    lines: list[LineTime] = []
    accesses: list[WarpAccess] = []  # the few that cost most, the worst first
    savings: list[Saving] = []


class CopyProfile(msgspec.Struct, kw_only=True):
    """The copies in one direction by one line."""

    direction: Direction
    where: Location | None
    count: int = 0
    nbytes: int = 0
    ms: float = 0
    savings: list[Saving] = []


class Profile(msgspec.Struct, kw_only=True):
    kernels: list[KernelProfile] = []
    copies: list[CopyProfile] = []
    peak_flops: dict[str, float] = {}  # a second, by precision
    peak_bytes: float = 0  # a second, of device memory

    @property
    def causes_when_full(self) -> set[Cause]:
        """Those that are worth mending in their own kernel, on a problem that fills the card."""
        savings = (saving for row in self.kernels for saving in row.savings)
        return {saving.cause for saving in savings if saving.gain_when_full >= LEAST_GAIN}


class ReferenceForecast(msgspec.Struct, frozen=True, kw_only=True):
    """What a submission's forecast is compared with."""

    card: str
    case: str  # its problem's name and size
    ms: Annotated[float, msgspec.Meta(gt=0)]
    cpu_ms: float  # of one core
    nbytes: float
    blocks: int  # of its longest kernel
    threads: int  # in all
    gains: dict[str, float]  # by cause: those that it has too
    language: str = ""  # if it is for that one alone


class Gain(msgspec.Struct, kw_only=True):
    cause: Cause
    where: Location | None
    gain: float  # so many times as fast
    message: str
    hint: str


class Forecast(msgspec.Struct, kw_only=True):
    """Of the speed case's timed quantity, or of all a script's kernels and copies."""

    card: str  # as --card takes it
    card_title: str
    is_checked: bool  # against hardware of that kind
    ms: float
    low_ms: float
    high_ms: float
    reference_ms: float | None = None
    points: float | None = None  # to expect, of `possible`
    possible: float | None = None
    is_marked: bool = False  # the course gives speed points from it
    causes: list[Gain] = []  # the biggest first
    profile: Profile | None = None  # hidden checks give none

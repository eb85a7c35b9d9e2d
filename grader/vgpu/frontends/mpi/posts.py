"""What a rank and the matcher say to each other. Ranks are those of MPI_COMM_WORLD."""

from dataclasses import dataclass, field
from typing import NamedTuple, Protocol

from grader.model.finding import Finding, Location


class Communicator(NamedTuple):
    number: int  # the same on all its members
    members: tuple[int, ...]


@dataclass(kw_only=True)
class Post:
    """An operation that a rank has started."""

    number: int = 0  # among that rank's
    rank: int = 0
    call: str = ""
    where: Location | None = None
    ms: float = 0  # on the rank's timeline
    communicator: Communicator
    element: str = ""  # its datatype, if that is a plain one
    doubt: Finding | None = None  # the unset load from which some of its cells may come


@dataclass(kw_only=True)
class Send(Post):
    target: int
    tag: int
    data: bytes


@dataclass(kw_only=True)
class Receive(Post):
    source: int | None  # or any
    tag: int | None
    is_probe: bool = False  # which is withdrawn if a poll finds nothing
    takes: bool = True  # or leaves the message for a later receive

    def accepts(self, send: Send) -> bool:
        is_named = self.source in (None, send.rank) and self.tag in (None, send.tag)
        return is_named and (send.target, send.communicator) == (self.rank, self.communicator)


@dataclass(kw_only=True)
class Collective(Post):
    kind: str
    root: int | None = None
    operator: int | None = None  # if it is one of MPI's own
    gives: dict[int, int] = field(default_factory=dict)  # bytes, by the other rank
    takes: dict[int, int] = field(default_factory=dict)


@dataclass(kw_only=True)
class Waiting:
    """A rank does nothing more until it has an answer."""

    numbers: list[int]
    call: str
    where: Location | None
    for_any: bool = False
    is_poll: bool = False  # so "not yet" is an answer too
    has_worked: bool = True  # on the device, since it last waited
    has_threads: bool = False  # which might still make calls
    seconds: float = 0  # of the rank's own time, at a poll
    seconds_left: float = 0  # until its time limit; infinite in a script


class Done(NamedTuple):
    """Operations that are over, each with the one that it met. For a poll there may be none."""

    met: dict[int, Post]
    turn_seconds: float = 0  # for so long, further polls are to fail without asking


class Enter(NamedTuple):
    """All its members are free, and now run this collective in MPICH."""

    number: int
    new_communicator: int  # should it make one
    doubt: Finding | None


class Stop(NamedTuple):
    finding: Finding


Answer = Done | Enter | Stop


class Link(Protocol):
    """A rank's way to the matcher."""

    def post(self, post: Post) -> None: ...

    def wait(self, waiting: Waiting) -> Answer: ...

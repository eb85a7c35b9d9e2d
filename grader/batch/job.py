"""One grading of a batch. It holds all that it needs, since machines may share no folder."""

import msgspec


class Job(msgspec.Struct, frozen=True, kw_only=True):
    assignment: str
    course: bytes  # a parcel
    submission: bytes  # a parcel
    seed: int
    time_scale: float
    sandbox: str
    device: str
    card: str = ""  # the only one that it may see
    shows_hidden: bool = False


class Outcome(msgspec.Struct, frozen=True, kw_only=True):
    """A result, or else why there is none."""

    result: bytes = b""
    report: bytes = b""
    refusal: str = ""  # the submission cannot be read
    misuse: str = ""  # the assignment or an option is wrong
    fault: str = ""
    lacks_toolchain: bool = False  # that is the misuse

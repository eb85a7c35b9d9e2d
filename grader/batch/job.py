"""One grading of a batch. It holds all that it needs, since machines may share no folder."""

import msgspec


class Job(msgspec.Struct, frozen=True, kw_only=True):
    assignment: str
    course: bytes  # a file bundle
    submission: bytes  # a file bundle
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
    usage_error: str = ""  # the assignment or an option is wrong
    fault: str = ""
    lacks_toolchain: bool = False  # that is the usage error

"""The two ways in which grading can stop without a mark."""


class UsageError(Exception):
    """Wrong usage or configuration. The message says what to change."""


class MissingToolchain(UsageError):
    """The submission's compiler is not installed, or does not work."""


class GraderFault(Exception):
    """The grader or the machine failed. This is never a student's zero."""

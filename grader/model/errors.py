"""The two ways in which grading can stop without a mark."""


class UsageError(Exception):
    """Wrong usage or configuration. The message says what to change."""


class GraderFault(Exception):
    """The grader or the machine failed. This is never a student's zero."""

"""Tells what the student's code raises from what ours does."""

from grader.worker.errors.host_leaks import use_reserve


class StudentError(Exception):
    def __init__(self, cause: BaseException) -> None:
        self.cause = cause


class StudentCode:
    """Marks what is raised inside as the student's. Anything else is a fault of ours."""

    def __init__(self, is_native: bool = False) -> None:
        """C raises nothing, so there only our own findings are the student's."""
        self._is_native = is_native

    def __enter__(self) -> None:
        pass

    def __exit__(self, kind: object, error: BaseException | None, trace: object) -> None:
        if isinstance(error, MemoryError):
            use_reserve()
        is_finding = hasattr(error, "finding") or isinstance(error, MemoryError)
        if error is not None and (is_finding or not self._is_native):
            raise StudentError(error)

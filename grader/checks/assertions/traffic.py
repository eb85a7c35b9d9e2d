"""Assertions on what crosses between host and device."""

from collections import Counter

from grader.checks.calling.run import Run
from grader.checks.outcomes import Failure
from grader.model.codes import Code
from grader.model.finding import Finding, Location
from grader.model.text import count
from grader.model.trace import Trace

_SMALL_SHARE = 1 / 4  # of the largest input. An array below it holds settings, not the data.
_BUS_TRAFFIC = {
    "managed": (
        "Between two launches the host reads or changes managed memory that they use",
        "Does the host need it between two steps? Can the device do that part?",
    ),
    "mapped": (
        "This launch works on mapped memory, which is the host's",
        "Zero-copy suits data that is used once. Where should data live that every step uses?",
    ),
}


def assert_no_more_copies(large: Run, *, than: Run) -> None:
    """A larger input takes no more copies between host and device."""
    __tracebackhide__ = True
    many, few = (Counter(copy.where for copy in run.trace.transfers) for run in (large, than))
    if many.total() > few.total():
        finding = Finding(
            code=Code.COPY_IN_LOOP,
            message=f"The number of copies between host and device grew from {few.total():,} "
            f"to {many.total():,} with the size of the input.",
            hint="Each copy has a fixed cost. Move whole arrays, once each way.",
        )
        raise Failure(finding.at(_grew_most(many, few)))


def assert_no_more_bytes(long: Run, *, than: Run) -> None:
    """A longer run moves no more bytes between host and device."""
    __tracebackhide__ = True
    many, few = _copied_bytes(long.trace), _copied_bytes(than.trace)
    if many.total() > few.total():
        finding = Finding(
            code=Code.COPY_IN_LOOP,
            message=f"The bytes copied between host and device grew from {few.total():,} "
            f"to {many.total():,} with the number of steps.",
            hint="The bus is far slower than the GPU's memory. "
            "Does the host need to see the data between two steps?",
        )
        raise Failure(finding.at(_grew_most(many, few)))
    small = _SMALL_SHARE * max((array.nbytes for array in long.input_arrays), default=0)
    for memory, (happens, hint) in _BUS_TRAFFIC.items():
        # In times, since how many bytes the host changes depends on the values.
        often = Counter[Location | None]()
        for item in long.trace.bus_traffic:
            if item.memory == memory and not item.is_scalar and item.array_bytes >= small:
                often[item.where] += item.times
        before = sum(item.times for item in than.trace.bus_traffic if item.memory == memory)
        if often.total() > before:
            message = (
                f"{happens}, so the data crosses the bus although nothing is copied. That grew "
                f"from {count(before, 'time')} to {often.total():,} with the number of steps."
            )
            finding = Finding(code=Code.COPY_IN_LOOP, message=message, hint=hint)
            raise Failure(finding.at(often.most_common(1)[0][0]))


def assert_zero_copy(large: Run, *, than: Run | None = None) -> None:
    """Neither the bytes copied nor the device memory allocated grow with the input.

    With no smaller run to compare, both must stay under a sixteenth of the input.
    """
    __tracebackhide__ = True
    inputs = sum(array.nbytes for array in large.input_arrays)
    for measure, what in (
        (_copied_bytes, "copied {} between host and device"),
        (_device_bytes, "allocated {} of device or managed memory"),
    ):
        used = measure(large.trace)
        before = measure(than.trace) if than else Counter[Location | None]({None: inputs // 16})
        if used.total() > before.total():
            finding = Finding(
                code=Code.NOT_ZERO_COPY,
                message=f"The call {what.format(count(used.total(), 'byte'))}, "
                f"for {count(inputs, 'byte')} of input.",
                hint="A kernel can work straight on host memory that is mapped. "
                "Does this line make a device array or a copy? The handout says how to map memory.",
            )
            raise Failure(finding.at(_grew_most(used, before)))


def _copied_bytes(trace: Trace) -> Counter[Location | None]:
    by_line: Counter[Location | None] = Counter()
    for copy in trace.transfers:
        by_line[copy.where] += 0 if copy.is_scalar else copy.nbytes
    return by_line


def _device_bytes(trace: Trace) -> Counter[Location | None]:
    by_line: Counter[Location | None] = Counter()
    for allocation in trace.allocations:
        by_line[allocation.where] += allocation.nbytes * (
            allocation.memory in ("device", "managed")
        )
    return by_line


def _grew_most(
    after: Counter[Location | None], before: Counter[Location | None]
) -> Location | None:
    return (after - before).most_common(1)[0][0]

"""An assertion on the grid, at a size that is too large to run."""

from collections import Counter
from typing import Any

import numpy as np
from msgspec.structs import replace

from grader.checks.assertions.method import Fewest
from grader.checks.calling.run import Run, describe
from grader.checks.diagnosis.difference import cells_in
from grader.checks.outcomes import Failure
from grader.model.codes import Code
from grader.model.errors import UsageError
from grader.model.finding import Finding
from grader.model.messages import Array, DryRun, Reach
from grader.model.wire import arrays_in, described_dtype

_ENOUGH = 0.9  # of the cells. A block at an edge has fewer than the others.


def assert_covers(
    run: Run, *larger: Any, writes: Fewest | None = None, reads: Fewest | None = None
) -> None:
    """The launches that made this right answer would also reach every cell of a larger one.

    Only the shapes and types of the `larger` arrays count, so `np.zeros` will do.
    """
    __tracebackhide__ = True
    if not (cells := writes or reads) or (writes and reads):
        raise UsageError("Give either writes= or reads=.")
    effort = Counter[str]()
    for launch in run.trace.launches:
        effort[launch.name] += launch.work.effort if launch.work else 0
    main = max(run.trace.launches, key=lambda launch: effort[launch.name], default=None)
    if not (run.dry and main) or main.by_library:
        return
    sized = cells_in(run.value) if writes else arrays_in(run.arguments)
    cell_bytes = 4 if run.output else max(sized, key=lambda array: array.size).itemsize

    def estimate(arguments: tuple[Any, ...]) -> Reach | None:
        assert run.dry
        arrays = {n: item for n, item in enumerate(arguments) if isinstance(item, np.ndarray)}
        request = DryRun(
            seconds=0,
            arrays={
                n: Array(described_dtype(item.dtype) or "", list(item.shape))
                for n, item in arrays.items()
            },
            cells=int(cells(*arguments)),
            enough=_ENOUGH * cells(*arguments),
            cell_bytes=cell_bytes,
            counts_writes=bool(writes),
            other_kernels=[name for name in effort if name != main.name],
        )
        return run.dry(request, tuple(None if n in arrays else a for n, a in enumerate(arguments)))

    if not (reach := estimate(larger)):
        return
    call = f"For {run.function}({', '.join(map(describe, larger))})"
    if reach.refusal:
        raise Failure(replace(reach.refusal, message=f"{call}: {reach.refusal.message}"))
    # The estimate must be fair to this program: it has to find the right answer's cells.
    if reach.threads and estimate(run.arguments) is None:
        finding = Finding(
            code=Code.UNWRITTEN_OUTPUT,
            message=f"{call}, {main.name} gets {reach.threads:,} threads, which "
            f"{'write' if writes else 'read'} at most {reach.cells:,} of the "
            f"{int(cells(*larger)):,} cells.",
            hint="Let the number of blocks follow the size of the input, with no upper limit. "
            "Or give each thread a loop that strides over the cells.",
        )
        raise Failure(finding.at(main.where))

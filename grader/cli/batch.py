"""grade batch ASSIGNMENT SOURCE --out DIR"""

from importlib.util import find_spec
from pathlib import Path
from typing import Annotated

import typer

from grader.cli.options import AssignmentName, Course, Device, Sandbox, TimeScale
from grader.model.errors import UsageError

_EXTRA = ("distributed", "copydetect", "yaml")


def _file(purpose: str) -> object:
    return typer.Option(metavar="FILE", help=purpose)


def command(
    name: AssignmentName,
    source: Annotated[
        Path,
        typer.Argument(metavar="SOURCE", help="An LMS's export, or a folder of folders or clones."),
    ],
    out: Annotated[
        Path, typer.Option(metavar="DIR", help="The batch's folder. Give it again to go on.")
    ],
    roster: Annotated[Path | None, _file("List those who handed in nothing, too.")] = None,
    deadline: Annotated[
        str | None,
        typer.Option(metavar="TIME", help="Accept no work from after this minute."),
    ] = None,
    policy: Annotated[Path | None, _file("Take each student's deadline from this.")] = None,
    regrade: Annotated[
        bool, typer.Option("--regrade", help="Also grade what another version of grade graded.")
    ] = False,
    course: Course = None,
    device: Device = "auto",
    sandbox: Sandbox = "auto",
    seed: Annotated[int | None, typer.Option(metavar="N", help="For a new batch.")] = None,
    time_scale: TimeScale = 1,
    cluster: Annotated[
        str, typer.Option(metavar="local|slurm|ADDRESS", help="Where to grade.")
    ] = "local",
    cores: Annotated[
        int | None,
        typer.Option(metavar="N", min=1, help="Gradings at once, here or in each Slurm job."),
    ] = None,
    workers: Annotated[int, typer.Option(metavar="N", min=1, help="Slurm jobs to ask for.")] = 1,
    sbatch: Annotated[
        list[str] | None, typer.Option(metavar="OPTION", help="Such as --sbatch=--gres=gpu:1.")
    ] = None,
    tls_ca_file: Annotated[Path | None, _file("For a scheduler at tls://.")] = None,
    tls_cert: Annotated[Path | None, _file("This client's certificate.")] = None,
    tls_key: Annotated[Path | None, _file("Its key.")] = None,
) -> None:
    """Grade a whole class."""
    if not all(map(find_spec, _EXTRA)):
        raise UsageError("A batch needs the extra `batch`: install grade[batch] the same way.")
    from grader.batch.class_import import ClassFiles
    from grader.batch.cluster import Request
    from grader.batch.gradebook.policy import parse_time
    from grader.batch.run import Batch
    from grader.checks.calling.context import Options
    from grader.cli.batch_output import run
    from grader.course import lookup

    batch = Batch(
        lookup.find(name, lookup.own_course(course, source)),
        ClassFiles(source, roster, policy, parse_time(deadline) if deadline else None),
        out,
        Options(device, sandbox, seed, time_scale),
        Request(cluster, cores, workers, sbatch or [], (tls_ca_file, tls_cert, tls_key)),
        regrade,
    )
    raise typer.Exit(run(batch))

"""Runs a whole script on the virtual GPU, for its findings alone."""

import shutil
import tempfile
from contextlib import ExitStack, closing
from dataclasses import dataclass
from pathlib import Path
from typing import IO

import msgspec
import psutil

from grader.checks import costs
from grader.checks.vetting import vetted, with_cell
from grader.course import catalogue, toolchains
from grader.intake import listing, notebook, submission
from grader.intake.script import Script
from grader.model.errors import MissingToolchain, UsageError
from grader.model.finding import MISSING_TOOLCHAIN, Finding
from grader.model.limits import Limits
from grader.model.messages import Execute, Native, Reply
from grader.model.result import VIRTUAL_DEVICE
from grader.model.script import Activity, Outcome, ScriptResult
from grader.model.text import plain
from grader.sandbox import choice
from grader.sandbox.base import MEGABYTE, Sandbox, stage_worker, write_readable
from grader.sandbox.connection import Connection
from grader.sandbox.in_place import InPlace

_MEMORY_SHARE = 0.8  # of the machine's
_SECONDS = 7 * 24 * 3600  # the user is there to press Ctrl-C


@dataclass(frozen=True)
class Setting:
    arguments: list[str]
    output: IO[str]  # for what the script prints
    sandbox: str = "none"
    cores: int = 0


def inspect(script: Script, setting: Setting) -> ScriptResult:
    memory_mb = int(psutil.virtual_memory().total * _MEMORY_SHARE) // MEGABYTE
    limits = Limits(seconds=_SECONDS, memory_mb=memory_mb, processes=4096, disk_mb=memory_mb)
    folder, native = script.path.resolve().parent, _native(script)
    shown = tuple(map(Path, native.toolchain.folders)) if native else ()
    with ExitStack() as cleanup:
        stage = Path(tempfile.mkdtemp(prefix="grade-stage-"))
        cleanup.callback(shutil.rmtree, stage, ignore_errors=True)
        sandbox: Sandbox = choice.choose(setting.sandbox)
        streams = None
        if setting.sandbox == "none":
            sandbox = cleanup.enter_context(closing(InPlace(folder, setting.output)))
            streams = sandbox.streams
        else:
            write_readable(stage / "submission", submission.read_with_neighbours(script.path).files)
        stage_worker(stage)
        echo = None if streams else setting.output
        worker = cleanup.enter_context(
            closing(Connection(sandbox, stage, "cpu", limits, echo=echo, shown=shown))
        )
        request = Execute(
            seconds=_SECONDS,
            cells=script.cells,
            arguments=[str(script.path) if streams else script.path.name, *setting.arguments],
            memory_bytes=memory_mb * MEGABYTE,
            cores=setting.cores,
            streams=streams,
            native=native,
        )
        answer = worker.ask(request)
    if native and (error := answer.reply.error) and error.code == MISSING_TOOLCHAIN:
        raise MissingToolchain(plain(f"{error.message} {error.hint}"))
    return _result(script, answer.reply, sandbox.name)


def _native(script: Script) -> Native | None:
    name = script.path.name
    if not listing.is_native(name):
        return None
    known = toolchains.of_course(catalogue.default_course())
    chosen = toolchains.recognise(known, name, {name: script.shown[name].encode()})
    if chosen is None:
        raise UsageError(f"There is no toolchain for {name}.")
    return Native(known[chosen])


def _result(script: Script, reply: Reply, sandbox: str) -> ScriptResult:
    folder, activity = script.path.resolve().parent, reply.activity or Activity()

    def line_at(file: str, number: int) -> str | None:
        if file in script.shown:
            return submission.line_of(script.shown[file], number)
        path = (folder / file).resolve()
        is_own = path.is_relative_to(folder) and path.is_file()
        return submission.line_of(path.read_bytes(), number) if is_own else None

    found = [*reply.findings, *([_as_scripts(reply.error, script)] if reply.error else [])]
    found += [*costs.advice(reply.trace), *script.advice]
    findings = [with_cell(vetted(finding, line_at)) for finding in found]
    findings.sort(key=lambda finding: finding.severity != "error")
    return ScriptResult(
        script=script.path.name,
        outcome=_outcome(findings),
        device=VIRTUAL_DEVICE,
        sandbox=sandbox,
        findings=findings,
        **msgspec.structs.asdict(activity),
    )


def _as_scripts(error: Finding, script: Script) -> Finding:
    error = notebook.excused(error, script.advice)
    hint = "This is a limit of the grader." if error.code == "unsupported" else error.hint
    return msgspec.structs.replace(error, hint=hint)


def _outcome(findings: list[Finding]) -> Outcome:
    codes = {finding.code for finding in findings if finding.severity == "error"}
    return "errors" if codes - {"unsupported"} else "unsupported" if codes else "clean"

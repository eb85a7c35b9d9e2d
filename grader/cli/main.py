"""Chooses the command, and turns errors into messages and exit statuses."""

import atexit
import gc
import io
import os
import signal
import sys
from importlib import import_module

import typer

from grader.cli.commands import COMMANDS
from grader.cli.status import Status
from grader.model.errors import GraderFault, UsageError


def main() -> None:
    _tune_runtime()
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="replace")
    for name in ("SIGTERM", "SIGHUP"):  # clean up as after Ctrl-C
        if hasattr(signal, name) and signal.getsignal(getattr(signal, name)) == signal.SIG_DFL:
            signal.signal(getattr(signal, name), signal.default_int_handler)
    try:
        _run(sys.argv[1:] or ["--help"])
    except KeyboardInterrupt:
        sys.exit(Status.INTERRUPTED)
    except UsageError as error:
        _fail(str(error), Status.USAGE)
    except GraderFault as error:
        _fail(f"{error}\nThis is a fault of the grader or the machine.", Status.FAULT)
    except Exception as error:
        if os.environ.get("GRADE_DEBUG"):
            raise
        advice = "This is a fault of the grader or the machine. GRADE_DEBUG=1 shows where."
        _fail(f"{type(error).__name__}: {error}\n{advice}", Status.FAULT)


def _tune_runtime() -> None:
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "16")  # its idle threads spin for 2**N cycles
    gc.set_threshold(20_000)  # imports make many objects and little garbage
    atexit.register(gc.freeze)  # or Python would search them all once more on its way out


def _run(arguments: list[str]) -> None:
    """Anything that is not a command is an assignment: courses choose their own names."""
    settings = {"help_option_names": ["-h", "--help"]}
    app = typer.Typer(
        add_completion=False,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
        no_args_is_help=True,
        context_settings=settings,
    )
    if arguments[0] in COMMANDS:
        name = arguments[0]
        module = import_module(f"grader.cli.{name}")
        for command in getattr(module, "SUBCOMMANDS", None) or [module.command]:
            own = settings | getattr(module, "SETTINGS", {})
            app.command(cls=getattr(module, "Command", None), context_settings=own)(command)
        app(arguments[1:], prog_name=f"grade {name}")
    else:
        others = "\n".join(f"grade {name:8} {purpose}" for name, purpose in COMMANDS.items())
        register = app.command(context_settings=settings, epilog=f"\b\nOther commands:\n{others}")
        register(import_module("grader.cli.grade").command)
        app(arguments, prog_name="grade")


def _fail(message: str, status: Status) -> None:
    print(f"grade: {message}", file=sys.stderr)
    sys.exit(status)

"""Traces an error to a line such as `np.zeros = ...`, which changes a library for all its users."""

import ast
import re
import sys
from collections.abc import Iterator
from types import ModuleType

from grader.model.codes import Code
from grader.model.finding import Finding, Location
from grader.model.text import plain
from grader.worker.lines import sources
from grader.worker.lines.locator import StudentFiles

_FRAME = re.compile(r'^  File "(.+)", line (\d+), in .*\n((?:    .*\n)*)', re.MULTILINE)
_CHAINED = re.compile(r"\n\n(?:During handling of the|The above exception was) .*\n\n")
_HOOKS = "/host_code/hooks.py"  # which makes calls on the student's behalf
_HINT = "Give your variable a name of its own, with no dot in it."


def protect(module: ModuleType) -> None:
    """Gives one of our modules its own copies of the libraries that it has imported."""
    for name, library in list(vars(module).items()):
        if isinstance(library, ModuleType):
            vars(module)[name] = copy = ModuleType(library.__name__)
            vars(copy).update(vars(library))


def cause_of(traceback: str, files: StudentFiles) -> Finding | None:
    """Only if the replaced name is what failed. Many programs replace one and do no harm."""
    for dotted, is_callable, where in _replacements(files):
        owner, _, name = dotted.rpartition(".")
        used = re.compile(rf"\b{re.escape(name)}\b" if owner == "builtins" else rf"\.{name}\b")
        for part in _CHAINED.split(traceback):
            every = list(_FRAME.finditer(part))
            if not (frames := [frame for frame in every if not frame[1].endswith(_HOOKS)]):
                continue
            said = part[every[-1].end() :].strip()
            foreign = [frame for frame in frames if not files.resolve(frame[1], int(frame[2]))]
            # A library has called the student's function, or anyone has used what is none.
            suspects = [frame[3] for frame in foreign[-1:]]
            if not is_callable:
                suspects += [frames[-1][3] * bool(re.search("not callable|attribute", said))]
                suspects += [said * ("TypingError" in said)]
            is_deleted = not is_callable and f"module '{owner}' has no attribute '{name}'" in said
            if is_deleted or any(map(used.search, suspects)):
                message = (
                    f"This replaces {dotted} for the whole program, libraries included. "
                    f"A later use of it failed: {plain(said.splitlines()[0], 300)}"
                )
                return Finding(code=Code.EXCEPTION, message=message, hint=_HINT).at(where)
    return None


def _replacements(files: StudentFiles) -> Iterator[tuple[str, bool, Location]]:
    """Each one's full name, whether it can still be called, and its line."""
    nodes, imported = list(sources.nodes(files)), dict[str, str]()
    for node, _ in nodes:
        if isinstance(node, ast.Import):
            for item in node.names:
                top = item.name.partition(".")[0]
                imported[item.asname or top] = item.name if item.asname else top
        elif isinstance(node, ast.ImportFrom):
            imported |= {
                item.asname or item.name: f"{node.module}.{item.name}" for item in node.names
            }
    for node, where in nodes:
        first, *rest = _target(node).split(".")
        if first not in imported or not rest:
            continue
        package, *path, name = *imported[first].split("."), *rest
        owner: object = sys.modules.get(package)
        if not owner or files.resolve(str(getattr(owner, "__file__", "")), 1):
            continue
        for step in path:
            owner = getattr(owner, step, None)
        value = getattr(owner, name, None)
        home = getattr(getattr(value, "__code__", None), "co_filename", "")
        if getattr(value, "__name__", "") != name or files.resolve(home, 1):  # so that line has run
            yield ".".join([package, *path, name]), callable(value), where


def _target(node: ast.AST) -> str:
    match node:
        case ast.Attribute(ctx=ast.Store() | ast.Del()):
            return ast.unparse(node)
        case ast.Call(ast.Name("setattr" | "delattr"), [owner, ast.Constant(str(name)), *_]):
            return f"{ast.unparse(owner)}.{name}" if name.isidentifier() else ""
    return ""

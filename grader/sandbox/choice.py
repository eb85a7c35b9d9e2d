"""Picks a sandbox by name."""

from grader.model.errors import UsageError
from grader.sandbox.apptainer import Apptainer
from grader.sandbox.base import Sandbox
from grader.sandbox.bubblewrap import Bubblewrap
from grader.sandbox.container import Docker
from grader.sandbox.local import NoSandbox

# In the order in which `auto` tries them.
SANDBOXES: dict[str, Sandbox] = {
    box.name: box for box in (Docker(), Apptainer(), Bubblewrap(), NoSandbox())
}


def choose(name: str) -> Sandbox:
    if name != "auto" and name not in SANDBOXES:
        raise UsageError(
            f"There is no sandbox {name!r}. Choose from: auto, {', '.join(SANDBOXES)}."
        )
    problems = []
    for sandbox in SANDBOXES.values() if name == "auto" else [SANDBOXES[name]]:
        problem = sandbox.problem()
        if problem is None:
            return sandbox
        problems.append(f"The sandbox {sandbox.name} cannot be used: {problem}.")
    raise UsageError("\n".join(problems))

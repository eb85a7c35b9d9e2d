"""Picks a sandbox by name."""

from grader.model.errors import UsageError
from grader.sandbox.apptainer import Apptainer
from grader.sandbox.base import Sandbox
from grader.sandbox.bubblewrap import Bubblewrap
from grader.sandbox.docker import Docker
from grader.sandbox.local import NoSandbox
from grader.sandbox.other_user import OtherUser
from grader.sandbox.windows import refuse_windows

# In the order in which `auto` tries them.
SANDBOXES: dict[str, Sandbox] = {
    box.name: box for box in (Docker(), Apptainer(), Bubblewrap(), NoSandbox())
}
# These are safe only after some preparation, so `auto` never takes them.
BY_NAME = SANDBOXES | {OtherUser.name: OtherUser()}


def choose(name: str) -> Sandbox:
    refuse_windows()
    if name != "auto" and name not in BY_NAME:
        raise UsageError(f"There is no sandbox {name!r}. Choose from: auto, {', '.join(BY_NAME)}.")
    problems = []
    for sandbox in SANDBOXES.values() if name == "auto" else [BY_NAME[name]]:
        problem = sandbox.problem()
        if problem is None:
            return sandbox
        problems.append(f"The sandbox {sandbox.name} cannot be used: {problem}.")
    raise UsageError("\n".join(problems))

"""Does work in a silent fork. LLVM, for one, ends its process on code that it cannot handle.

In the worker itself, that would look like a crash of the student's.
"""

import json
import os
from collections.abc import Callable
from typing import Any

from grader.vgpu.errors import Unsupported


def in_a_child(work: Callable[[], Any], what: str) -> Any:
    """The result of `work`, which must fit JSON. `what` names the code, should the child fail."""
    reader, writer = os.pipe()
    child = os.fork()
    if child == 0:
        try:
            for stream in (1, 2):
                os.dup2(os.open(os.devnull, os.O_WRONLY), stream)
            with os.fdopen(writer, "w") as pipe:
                pipe.write(json.dumps(_outcome(work, what)))
        finally:
            os._exit(0)
    os.close(writer)
    with os.fdopen(reader) as pipe:
        text = pipe.read()
    os.waitpid(child, 0)
    result, lack = json.loads(text) if text else (None, f"{what}, on which LLVM gives up")
    if lack:
        raise Unsupported(lack)
    return result


def _outcome(work: Callable[[], Any], what: str) -> tuple[Any, str]:
    try:
        return work(), ""
    except Unsupported as lack:
        return None, str(lack)
    except Exception as error:
        return None, f"{what}, on which our compiler fails with {repr(error)[:300]}"

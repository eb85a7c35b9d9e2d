"""The checkers: each looks for one kind of fault, and says it in the student's terms.

To add one, add a file here. Every file of this package is imported when a virtual GPU starts.
Mark a function with one of the three decorators of `hooks.py`, and return a Finding or None:

    @hooks.on_launch
    def tiny_blocks(request: LaunchRequest, where: Location | None) -> Finding | None:
        if request.threads < 32 and not request.by_library:
            return Finding(code=Code.TINY_BLOCKS, message="...").at(where)
        return None

A new code also needs its row in `model/codes.py`. `launch_limits.py`, `barriers.py` and
`timers.py` show one decorator each. Four files are not checkers: `context.py` names threads and
arrays for messages, `findings.py` collects what is reported, and `costs.py` and `lockstep.py` count
the costs of each line, which the checks judge.
"""

"""The C text that is compiled behind a submission, through which the worker calls it.

The compiler thus matches the call to the function, with or without `extern "C"`.
"""

from grader.model.interface import Interface

FILE = "grade-entry"  # as the compiler's messages call it
FUNCTION = "grade_entry"

_FRAME = """
#line 1 "{file}"
#ifdef __cplusplus
#include <exception>
extern "C" void grade_thrown(const char *);
extern "C"
#else
#pragma GCC diagnostic error "-Wincompatible-pointer-types"
#pragma GCC diagnostic error "-Wint-conversion"
#pragma GCC diagnostic error "-Wimplicit-function-declaration"
#endif
void {function}(void **grade_slots) {{
#ifdef __cplusplus
    try {{ {call}; }}
    catch (const std::exception &grade_error) {{ grade_thrown(grade_error.what()); }}
    catch (...) {{ grade_thrown("an object"); }}
#else
    {call};
#endif
}}
"""


def of_function(interface: Interface) -> str:
    """Each slot points at an argument, and the one behind them at the result."""
    arguments = [
        f"{'' if parameter.is_pointer else '*'}({parameter.type} *)grade_slots[{slot}]"
        for slot, parameter in enumerate(interface.parameters)
    ]
    call = f"{interface.function}({', '.join(arguments)})"
    if interface.result != "void":
        call = f"*({interface.result} *)grade_slots[{len(arguments)}] = {call}"
    return _FRAME.format(file=FILE, function=FUNCTION, call=call)


def of_program() -> str:
    """The slots point at the count of the arguments, at their list, and at the status."""
    main = "((int (*)(int, char **))main)"
    call = f"*(int *)grade_slots[2] = {main}(*(int *)grade_slots[0], (char **)grade_slots[1])"
    return _FRAME.format(file=FILE, function=FUNCTION, call=call)

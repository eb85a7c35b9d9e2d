"""The C text that is compiled behind a submission, through which the worker calls it.

The compiler thus matches the call to the function, with or without `extern "C"`.
"""

from enum import IntEnum, auto

from grader.model.interface import Interface

FILE = "grade-entry"  # as the compiler's messages call it
FUNCTION = "grade_entry"
AT_EXIT = "grade_at_exit"
DEVICE = "grade_device"


class DeviceRequest(IntEnum):
    """What the worker can ask of the submission's own CUDA runtime."""

    ALLOCATE = auto()  # the place for the pointer, bytes
    UPLOAD = auto()  # target, source, bytes
    DOWNLOAD = auto()
    FREE = auto()  # pointer
    WAIT = auto()
    LAUNCH = auto()  # the kernel's offset, its arguments, the grid, the block, shared bytes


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
# Runs the library's destructors and exit handlers, which may still have output to write.
_AT_EXIT = f"""
#ifdef __cplusplus
extern "C" {{
#endif
extern void *grade_library __asm__("__dso_handle") __attribute__((visibility("hidden")));
void grade_finalize(void *) __asm__("__cxa_finalize");
void {AT_EXIT}(void **grade_slots) {{ grade_finalize(grade_library); }}
#ifdef __cplusplus
}}
#endif
"""
# The first slot points at the error code, the second is the request, and the rest are its details.
_DEVICE = f"""
#line 1 "{FILE}"
extern "C" char grade_start[] __asm__("__ehdr_start") __attribute__((visibility("hidden")));
extern "C" void {DEVICE}(size_t *grade_s) {{
    size_t *grade_d = grade_s + 2;
    void *grade_first = (void *)grade_d[0], *grade_second = (void *)grade_d[1];
    cudaError_t &grade_e = *(cudaError_t *)grade_s[0];
    switch (grade_s[1]) {{
    case {DeviceRequest.ALLOCATE}: grade_e = cudaMalloc((void **)grade_first, grade_d[1]); break;
    case {DeviceRequest.UPLOAD}: case {DeviceRequest.DOWNLOAD}:
        grade_e = cudaMemcpy(grade_first, grade_second, grade_d[2],
            grade_s[1] == {DeviceRequest.UPLOAD} ? cudaMemcpyHostToDevice : cudaMemcpyDeviceToHost);
        break;
    case {DeviceRequest.FREE}: grade_e = cudaFree(grade_first); break;
    case {DeviceRequest.WAIT}: grade_e = cudaDeviceSynchronize(); break;
    case {DeviceRequest.LAUNCH}:
        grade_e = cudaLaunchKernel((const void *)(grade_start + grade_d[0] - TEXT_START),
            dim3(grade_d[2], grade_d[3], grade_d[4]), dim3(grade_d[5], grade_d[6], grade_d[7]),
            (void **)grade_second, grade_d[8], 0);
    }}
}}
"""
TEXT_START = 0x1000000  # the linker is told to start here


def of_function(interface: Interface) -> str:
    """Each slot points at an argument, and the one behind them at the result."""
    arguments = [
        f"{'' if parameter.is_pointer else '*'}({parameter.type} *)grade_slots[{slot}]"
        for slot, parameter in enumerate(interface.parameters)
    ]
    call = f"{interface.function}({', '.join(arguments)})"
    if interface.result != "void":
        call = f"*({interface.result} *)grade_slots[{len(arguments)}] = {call}"
    for name in interface.struct_names:  # an array of negative size does not compile
        is_right = f"sizeof({name}) == {interface.dtype_of(name).itemsize}"
        call = f"typedef char {name}_must_keep_its_members[{is_right} ? 1 : -1]; {call}"
    return _FRAME.format(file=FILE, function=FUNCTION, call=call)


def of_program(*, is_apart: bool = False) -> str:
    """The slots point at the count of the arguments, at their list, and at the status."""
    main = "grade_main" if is_apart else "((int (*)(int, char **))main)"
    head = 'int grade_main(int, char **) __asm__("main");' * is_apart
    call = f"*(int *)grade_slots[2] = {main}(*(int *)grade_slots[0], (char **)grade_slots[1])"
    return head + _FRAME.format(file=FILE, function=FUNCTION, call=call) + _AT_EXIT


def of_device() -> str:
    return _DEVICE.replace("TEXT_START", hex(TEXT_START))

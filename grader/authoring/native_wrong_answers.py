"""Wrong answers from a reference in C: its function gets another name, and a wrong one calls it.

Cells are handled as bytes, so that any type will do, in the host's memory or the device's.
"""

import re
from typing import NamedTuple

from grader.authoring.wrong_answers import APPLIED, LOWERED, UNCHANGED, ZEROS
from grader.model.extents import RETURNED
from grader.model.interface import ANY_SHAPE, Interface, Part

_REFERENCE = "grade_right"
_HELPERS = f"""
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
static void grade_copy(void *to, const void *from, size_t bytes, int is_on_device) {{
#ifdef __CUDACC__
    if (is_on_device) {{
        cudaDeviceSynchronize();
        cudaMemcpy(to, from, bytes, cudaMemcpyDefault);
        return;
    }}
#endif
    memcpy(to, from, bytes);
}}
static void *grade_saved(const void *cells, size_t bytes, int is_on_device) {{
    void *copy = malloc(bytes + 1);
    grade_copy(copy, cells, bytes, is_on_device);
    return copy;
}}
static void grade_put(const void *cells, const void *others, size_t bytes, int is_on_device) {{
    if (memcmp(grade_saved(cells, bytes, is_on_device), others, bytes)) puts("{APPLIED}");
    grade_copy((void *)cells, others, bytes, is_on_device);
}}
static void *grade_lowered(const void *cells, size_t bytes, int is_single) {{
    void *copy = grade_saved(cells, bytes, 0);
    size_t i;
    for (i = 0; i < bytes / (is_single ? 4 : 8); i++) {{
        if (is_single) ((unsigned *)copy)[i] = (((unsigned *)copy)[i] + 0x1000) & ~0x1FFFu;
        else ((double *)copy)[i] = (float)((double *)copy)[i];
    }}  /* a float keeps the 11 bits of a half */
    return copy;
}}
"""


class _Cells(NamedTuple):
    """Of an argument, or of an item of the answer. All but `kind` and `name` is C text."""

    name: str
    kind: tuple[str, tuple[str, ...] | None]  # its type and extents
    address: str
    nbytes: str
    is_on_device: str

    @property
    def saved(self) -> str:
        return f"grade_{self.name}_before"

    def save(self) -> str:
        arguments = f"{self.address}, {self.nbytes}, {self.is_on_device}"
        return f"void *{self.saved} = grade_saved({arguments});\n"

    def put(self, others: str) -> str:
        return f"grade_put({self.address}, {others}, {self.nbytes}, {self.is_on_device});\n"


def wrong_answers(source: bytes, interface: Interface) -> dict[str, bytes]:
    """None if the settings do not say how large the arrays are."""
    if any(part.extents == ANY_SHAPE for part in (*interface.inputs, *interface.outputs)):
        return {}
    arrays = [_cells(interface, part) for part in interface.inputs if part.extents]
    outputs = [_cells(interface, part) for part in interface.outputs if not part.keys]
    alike = {out: next((a for a in arrays if a.kind == out.kind), None) for out in outputs}
    decimals = [each for each in arrays if re.fullmatch(r"(float|double)\d?", each.kind[0])]
    steps = {
        ZEROS: ("", "".join(out.put(f"calloc({out.nbytes} + 1, 1)") for out in outputs)),
        UNCHANGED: (
            "".join(each.save() for each in arrays),
            "".join(out.put(given.saved) for out, given in alike.items() if given),
        ),
        LOWERED: (
            "".join(each.save() + each.put(_lowered(each)) for each in decimals),
            "".join(
                each.put(each.saved) for each in decimals if each.name not in interface.updated
            ),
        ),
    }
    renamed = re.sub(rf"\b{interface.function}\b(?=\s*\()", _REFERENCE, source.decode())
    return {
        name: f"{renamed}\n{_HELPERS}{_wrapper(interface, *code)}".encode()
        for name, code in steps.items()
    }


def _cells(interface: Interface, part: Part) -> _Cells:
    if part.name == RETURNED:
        return _Cells(
            part.name, (interface.result, None), "&grade_value", "sizeof grade_value", "0"
        )
    parameter = next(each for each in interface.parameters if each.name == part.name)
    address = part.name if parameter.is_pointer else f"&{part.name}"
    extents = (re.sub(rf"\b{RETURNED}\b", "grade_value", each) for each in part.extents or ())
    nbytes = " * ".join([f"sizeof *{address}", *(f"({extent})" for extent in extents)])
    for each in interface.parameters:  # as in kept[count], where count is an answer too
        nbytes = re.sub(rf"(?<![*&])\b{each.name}\b", "*" * each.is_pointer + each.name, nbytes)
    is_on_device = str(int(interface.is_on_device(parameter)))
    return _Cells(part.name, (parameter.type, part.extents), address, nbytes, is_on_device)


def _lowered(cells: _Cells) -> str:
    return f"grade_lowered({cells.saved}, {cells.nbytes}, {int('float' in cells.kind[0])})"


def _wrapper(interface: Interface, before: str, after: str) -> str:
    given = (f"({p.type} *){p.name}" if p.is_pointer else p.name for p in interface.parameters)
    call, end = f"{_REFERENCE}({', '.join(given)});", ""
    if interface.result != "void":
        call, end = f"{interface.result} grade_value = {call}", "return grade_value;"
    return f"{interface.declaration.rstrip('; ')} {{\n{before}{call}\n{after}{end}\n}}\n"

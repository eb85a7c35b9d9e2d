"""Turns each call of OpenCL's `printf`, which also takes vectors, into one of CUDA's `vprintf`."""

import re

from grader.vgpu.errors import Unsupported
from grader.vgpu.frontends.opencl.signature import split_list

_CALL = re.compile(r"\(ptr addrspace\(\d\), \.\.\.\) @printf\((.*)\)")
_TYPE = re.compile(r"<(\d+) x (\w+)>|ptr addrspace\(\d\)|\w+")
_CONVERSION = re.compile(r"%%|(%[-+ #0-9.]*)(?:v(\d+))?(hh|hl|h|l+|)([a-zA-Z])")


def lower_calls(ir: str) -> str:
    additions: list[str] = []

    def lower(call: re.Match[str]) -> str:
        first, *values = split_list(call[1])
        name = re.escape(first.rpartition(" ")[2])
        literal = re.search(rf'^{name} = .* c"(.*)\\00"', ir, re.MULTILINE)
        if literal is None:
            raise Unsupported("a printf whose format is not a string literal")
        function = f"printf.{len(additions)}"
        additions.append(_printer(function, literal[1], values))
        return f"@{function}({', '.join(values)})"

    lowered = _CALL.sub(lower, ir)
    return "\n".join([lowered, *additions, "declare i32 @vprintf(ptr, ptr)"]) if additions else ir


def _printer(function: str, text: str, values: list[str]) -> str:
    letters = [match[4] for match in _CONVERSION.finditer(text) if match[4]]
    parameters, lines, cells = [], [], []
    for index, value in enumerate(values):
        type_ = _TYPE.match(value)
        assert type_
        parameters.append(f"{type_[0]} %v{index}")
        if not type_[1]:
            cells.append(parameters[-1])
        for lane in range(int(type_[1] or 0)):
            name, scalar = f"%v{index}.{lane}", type_[2]
            lines.append(f"{name} = extractelement {parameters[-1]}, i32 {lane}")
            widen = "sext" if letters[index : index + 1] in (["d"], ["i"]) else "zext"
            if scalar in ("half", "float"):
                lines.append(f"{name}.wide = fpext {scalar} {name} to double")
                cells.append(f"double {name}.wide")
            elif scalar in ("i8", "i16"):
                lines.append(f"{name}.wide = {widen} {scalar} {name} to i32")
                cells.append(f"i32 {name}.wide")
            else:
                cells.append(f"{scalar} {name}")
    record = f"{{{', '.join(cell.rpartition(' ')[0] for cell in cells)}}}"
    for index, cell in enumerate(cells):
        lines.append(f"%p{index} = getelementptr {record}, ptr %values, i32 0, i32 {index}")
        lines.append(f"store {cell}, ptr %p{index}")
    text = _CONVERSION.sub(_by_lanes, text) + r"\00"
    length = len(re.sub(r"\\(\\|\w\w)", ".", text))
    return "\n".join(
        [
            f'@{function}.format = private addrspace(1) constant [{length} x i8] c"{text}"',
            f"define i32 @{function}({', '.join(parameters)}) {{",
            f"%values = alloca {record}, align 8",
            *lines,
            f"%format = addrspacecast ptr addrspace(1) @{function}.format to ptr",
            "call i32 @vprintf(ptr %format, ptr %values)",
            "ret i32 0",
            "}",
        ]
    )


def _by_lanes(conversion: re.Match[str]) -> str:
    if not conversion[2]:
        return conversion[0]
    one = f"{conversion[1]}{'l' * (conversion[3] == 'l')}{conversion[4]}"
    return ",".join([one] * int(conversion[2]))

"""Makes a private variable that has no value yet as visible as unset memory is.

Left alone, the compiler would give it whatever value suits it. So each starts with a load from
a cell of its own, which the front end marks as unset. Nearly all of these loads are dead.
"""

import re

CELLS = "grade_unset_cells"
CELL_BYTES = 8

_FUNCTION = re.compile(
    r"^(define .*\nentry:\n(?:  %\S+ = alloca .*\n)*)((?:.*\n)*?\})", re.MULTILINE
)
_VARIABLE = re.compile(r"(%\w+) = alloca (?:<(\d+) x )?(i\d+|half|float|double)>?,")


def start_unset(ir: str) -> tuple[str, list[tuple[str, int]]]:
    """The new IR, and by cell the file and line where its variable is first read."""
    nodes = dict(re.findall(r"^(!\d+) = (.*)", ir, re.MULTILINE))
    places: list[tuple[str, int]] = []

    def start(function: re.Match[str]) -> str:
        lines = []
        for name, lanes, scalar in _VARIABLE.findall(function[1]):
            read = re.search(rf"= load [^,]+, ptr {name},.*!dbg (!\d+)", function[2])
            if read is None or name == "%retval":
                continue
            value, type_ = f"%unset.{len(places)}.cell", scalar
            cell = f"(i8, ptr addrspace(1) @{CELLS}, i64 {CELL_BYTES * len(places)})"
            lines.append(
                f"{value} = load {scalar}, ptr addrspace(1) getelementptr {cell}, !dbg {read[1]}"
            )
            if lanes:
                type_ = f"<{lanes} x {scalar}>"
                lines.append(f"{value}.one = insertelement {type_} poison, {scalar} {value}, i32 0")
                lines.append(
                    f"{value}.all = shufflevector {type_} {value}.one, {type_} poison, "
                    f"<{lanes} x i32> zeroinitializer"
                )
                value += ".all"
            lines.append(f"store {type_} {value}, ptr {name}")
            places.append(place(nodes, read[1]))
        return function[1] + "".join(f"  {line}\n" for line in lines) + function[2]

    ir = _FUNCTION.sub(start, ir)
    size = CELL_BYTES * max(len(places), 1)
    return f"{ir}\n@{CELLS} = addrspace(1) global [{size} x i8] zeroinitializer, align 8\n", places


def cells_in_use(ir: str) -> set[int]:
    return {int(cell) for cell in re.findall(r"%unset\.(\d+)\.cell\S* = load", ir)}


def place(nodes: dict[str, str], location: str) -> tuple[str, int]:
    def field(node: str, name: str) -> str:
        found = re.search(rf'\b{name}: ("[^"]*"|[!\d]+)', nodes.get(node, ""))
        return found[1].strip('"') if found else ""

    file = field(field(field(location, "scope"), "file"), "filename")
    return file, int(field(location, "line") or 0)

"""Fetches from textures, and loads and stores of surfaces. runtime/textures.ll does the work."""

from grader.vgpu.execution.lowering.emitter import Emitter, lowers
from grader.vgpu.execution.ptx.syntax import TYPE_BITS, Group, Instruction, Operand, names_in
from grader.vgpu.execution.runtime.layout import Event, TextureClass

MODIFIERS = {"1d", "2d", "3d", "a1d", "a2d", "cube", "acube", "b", "trap", "zero"}

_FETCHED = "{<4 x i32>, i32}"
_CLASSES = {"a1d": TextureClass.LAYERED, "a2d": TextureClass.LAYERED}
_CLASSES |= {"cube": TextureClass.CUBE, "acube": TextureClass.CUBE | TextureClass.LAYERED}
_BOUNDARY_MODES = ("trap", "clamp", "zero")


def _place(out: Emitter, operand: Operand) -> tuple[str, list[Operand]]:
    """The object, and the coordinates."""
    if not isinstance(operand, Group):
        raise ValueError(operand)
    out.require_set(*names_in((operand,)))
    return out.read(operand.items[0], "u64"), _items(operand.items[1])


def _items(operand: Operand) -> list[Operand]:
    return list(operand.items) if isinstance(operand, Group) else [operand]


@lowers("tex")
def _fetch(out: Emitter, op: Instruction) -> None:
    (target, place), shape, (result, given) = op.operands, op.modifiers[0], op.types
    object_, coordinates = _place(out, place)
    class_ = _CLASSES.get(shape, TextureClass.PLAIN if given == "f32" else TextureClass.LINEAR)
    if TYPE_BITS[result] != 32 or (class_ is TextureClass.LINEAR and shape != "1d"):
        raise ValueError(op)

    def number(operand: Operand, type_: str) -> str:
        widen = "fpext float" if type_ == "f32" else "sitofp i32"
        return out.value(f"{widen} {out.read(operand, type_)} to double")

    layer = number(coordinates.pop(0), "s32") if shape[0] == "a" else "0.0"
    axes = 3 if "cube" in shape else int(shape[-2])
    values = [number(operand, given) for operand in coordinates[:axes]]
    if "cube" in shape:
        *values, face = _on_a_face(out, *values)
        axes, layer = 2, out.binary("fadd", "f64", out.binary("fmul", "f64", layer, 6.0), face)
    if shape == "1d":  # a card takes it for one row, and reads along that row's upper edge
        axes, values = 2, [*values, "0.0"]
    x, y, z = (*values, "0.0", layer) if axes == 1 else (*values, layer)[:3]
    details = [("i64", n) for n in (object_, int(class_), 2**axes - 1, out.site)]
    fetched = out.call(_FETCHED, "fetch_texture", *details, *(("double", n) for n in (x, y, z)))
    channels, taint = (out.value(f"extractvalue {_FETCHED} {fetched}, {n}") for n in (0, 1))
    for n, item in enumerate(_items(target)):
        out.write(item, out.value(f"extractelement <4 x i32> {channels}, i32 {n}"), "b32", taint)


def _on_a_face(out: Emitter, x: str, y: str, z: str) -> list[str]:
    """Where a direction meets the cube: two normalised coordinates, and the face's number."""
    sizes = [out.intrinsic("fabs", "f64", value) for value in (x, y, z)]
    minus_x, minus_y, minus_z = (out.value(f"fneg double {value}") for value in (x, y, z))
    faces = [
        (minus_z, minus_y),
        (z, minus_y),
        (x, z),
        (x, minus_z),
        (x, minus_y),
        (minus_x, minus_y),
    ]
    best = ["0.0"] * 4
    for axis, value in enumerate((x, y, z)):  # in a tie, the later axis wins
        is_negative = out.binary("fcmp olt", "f64", value, 0.0)
        ahead, behind = ((*faces[face], float(face)) for face in (2 * axis, 2 * axis + 1))
        own = [out.select(is_negative, "f64", *pair) for pair in zip(behind, ahead, strict=True)]
        wins = out.binary("fcmp oge", "f64", sizes[axis], best[3])
        pairs = zip((*own, sizes[axis]), best, strict=True)
        best = [out.select(wins, "f64", *pair) for pair in pairs]
    ratios = (out.binary("fdiv", "f64", value, best[3]) for value in best[:2])
    return [*(out.intrinsic("fma", "f64", ratio, 0.5, 0.5) for ratio in ratios), best[2]]


@lowers("suld", "sust")
def _access_surface(out: Emitter, op: Instruction) -> None:
    (value, place), shape = op.operands[:: 1 if op.has_result else -1], op.modifiers[1]
    object_, coordinates = _place(out, place)
    items, width = _items(value), TYPE_BITS[op.type] // 8
    indices = [out.cast(out.read(operand, "s32"), "s32", "s64") for operand in coordinates]
    layer = indices.pop(0) if shape[0] == "a" else "0"
    x, y, z = (indices[0], "0", layer) if shape[-2] == "1" else (*indices[:2], layer)
    z = indices[2] if shape == "3d" else z
    class_ = TextureClass.SURFACE | (TextureClass.LAYERED if shape[0] == "a" else 0)
    (mode,) = (n for n, name in enumerate(_BOUNDARY_MODES) if name in op.modifiers)
    details = (object_, int(class_), mode, out.site, total := len(items) * width, x, y, z)
    start = out.call("i64", "surface_address", *(("i64", n) for n in details))
    for item in items if op.has_result else ():
        out.write(item, "0", op.type, "0")
    with out.when(out.binary("icmp ne", "u64", start, 0)):
        with out.when(out.binary("icmp ne", "u64", out.binary("and", "u64", x, total - 1), 0)):
            out.tell("tell_once", Event.MISALIGNED, start, total)
        for n, item in enumerate(items):
            access = ("i64", out.binary("add", "u64", start, n * width)), ("i64", out.site)
            if op.has_result:
                loaded = out.call("{i64, i32}", f"load{width}", *access)
                bits, taint = (out.value(f"extractvalue {{i64, i32}} {loaded}, {i}") for i in "01")
                out.write(item, out.cast(bits, "b64", op.type), op.type, taint)
            else:
                bits = out.cast(out.read(item, op.type), op.type, "b64")
                taint = out.taint_of(*names_in((item,)))
                out.call("void", f"store{width}", *access, ("i64", bits), ("i32", taint))

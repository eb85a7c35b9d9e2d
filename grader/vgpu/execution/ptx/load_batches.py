"""Finds runs of shared loads at fixed distances from one register: an unrolled loop over a tile."""

from collections import defaultdict

from grader.vgpu.execution.ptx.syntax import Address, Function, Instruction, Name

MIN_LOADS = 4
MAX_LOADS = 16

ARITHMETIC = {"add", "sub", "mul", "fma", "mad", "mov", "cvt", "min", "max", "neg", "abs"}
ARITHMETIC |= {"setp", "selp", "and", "or", "xor", "shl", "shr", "div", "rcp", "sqrt", "rsqrt"}
# Nothing else may come between a batch's loads, for they are all made at the first.
_HARMLESS = {"ld", *ARITHMETIC}


def find_batches(kernel: Function) -> dict[int, list[int]]:
    """For the position of each load in a batch, the positions of them all."""
    runs: list[list[int]] = []
    growing: dict[tuple[str, str], list[int]] = defaultdict(list)
    for position, op in enumerate(kernel.body):
        if not isinstance(op, Instruction) or op.opcode not in _HARMLESS or op.is_atomic:
            growing.clear()
            continue
        if op.opcode == "ld" and "shared" in op.modifiers and _is_plain(op):
            run = growing[op.read[0], op.type]
            if not run:
                runs.append(run)
            run.append(position)
        for key in [key for key, run in growing.items() if _is_over(run, key[0], op)]:
            del growing[key]
    return {position: run for run in runs if len(run) >= MIN_LOADS for position in run}


def _is_plain(load: Instruction) -> bool:
    match load.operands:
        case (Name(), Address(Name(), _)):
            return load.guard is None
    return False


def _is_over(run: list[int], base: str, op: Instruction) -> bool:
    return len(run) == MAX_LOADS or base in op.written

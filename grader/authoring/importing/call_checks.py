"""Checks for functions and lone kernels: seeded inputs, and the solution's recorded answers."""

import io
import re
from typing import Any

import numpy as np

from grader.authoring.importing import checks_text
from grader.authoring.importing.draft import CHECKS_FILE, Checks, Draft, as_literal
from grader.authoring.importing.entries import Entry, entries_in
from grader.authoring.importing.inference import BYTES_A_STORE, Inference, Unknown
from grader.intake import encoding
from grader.model import c_text, c_types
from grader.model.errors import UsageError
from grader.model.extents import RETURNED

_ORDERED_BY_CHANCE = re.compile(r"[=\[]\s*atomic(Add|Inc|Sub|Exch)")


def call_checks(draft: Draft) -> Checks:
    material = draft.material
    starter = {name: encoding.decoded(content) for name, content in material.starter.items()}
    solved = {name: material.texts[name] for name in starter}
    code = "\n".join(material.texts.values())
    if not (entries := entries_in(solved, starter, code)):
        raise UsageError(
            f"Found nothing to run in {', '.join(solved)}: no main, and no function or kernel that "
            "the starter code has too. Add the program that calls it, or an empty function."
        )
    checks, tests = Checks("", shape=", ".join(each.name for each in entries)), []
    for entry, points in zip(entries, checks_text.shares(len(entries)), strict=True):
        try:
            found, memory = _inferred(draft, entry)
        except Unknown as unknown:
            tests.append(
                _for_staff(entry, points, str(unknown), is_python=draft.language == "numba")
            )
            checks.settings += _plain_table(entry, code)
            checks.is_finished = False
            checks.to_decide.append(
                f"Write the part marked STAFF in {CHECKS_FILE}. "
                f"No inputs could be made for {entry.name}: {unknown}."
            )
        else:
            tests += _recorded_tests(found, points, checks)
            checks.settings += "" if entry.is_kernel else _table(found, memory)
            checks.to_decide += _guesses(found, memory)
    checks.text = checks_text.whole_file(tests)
    if functions := [e.name for e in entries if not e.is_kernel and draft.language == "numba"]:
        checks.keys = f"function = {as_literal(functions[0])}\n"
        checks.keys += f"other_functions = {as_literal(functions[1:])}\n" * (len(functions) > 1)
    return checks


def _inferred(draft: Draft, entry: Entry) -> tuple[Inference, str]:
    if not entry.interface or entry.interface.struct_names:
        is_python = draft.language == "numba"
        raise Unknown(
            "Python states no types"
            if is_python
            else "its parameters are not all numbers and arrays of them"
        )
    reasons = []
    for memory in ("device",) if entry.is_kernel else entry.memories:
        table = "" if entry.is_kernel else _native(entry.interface.declaration, memory)
        with draft.solution(table) as solution:
            for is_tame in (False, True):
                try:
                    return Inference(entry, solution, is_tame).infer(), memory
                except Unknown as unknown:
                    if unknown.finding:
                        raise draft.refusal(unknown.finding) from None
                    reasons.append(unknown)
    raise reasons[0]


def _native(signature: str, memory: str) -> str:
    return f"\n[[native]]\nsignature = {as_literal(signature)}\nmemory = {as_literal(memory)}\n"


def _plain_table(entry: Entry, code: str) -> str:
    if entry.is_kernel or not entry.interface:
        return ""
    structs = (
        c_types.structs_in(c_text.without_comments(code)) if entry.interface.struct_names else {}
    )
    front = "".join(
        f"struct {tag} {{ {' '.join(body.split())} }}; " for tag, body in structs.items()
    )
    return _native(front + entry.interface.declaration, entry.memories[0])


def _passed(found: Inference) -> list[str]:
    """The parameters that a check gives."""
    names = [each.name for each in found.parameters]
    return names if found.entry.is_kernel else [n for n in names if n not in found.unread]


def _table(found: Inference, memory: str) -> str:
    def parts(names: list[str]) -> str:
        return as_literal([f"{n}[{found.extents[n]}]" if n in found.extents else n for n in names])

    assert found.entry.interface
    lists = f"arguments = {parts(_passed(found))}\nanswer = {parts(found.outputs)}\n"
    return _native(found.entry.interface.declaration, memory) + lists


def _recorded_tests(found: Inference, points: str, checks: Checks) -> list[str]:
    name, passed = found.entry.name, _passed(found)
    for label, case in found.cases.items():
        arrays: dict[str, Any] = {each: case.before[each] for each in passed}
        arrays |= {f"{each} after": case.after[each] for each in found.outputs}
        if case.launch:
            arrays |= {"the blocks": case.launch[0], "the threads": case.launch[1]}
        np.savez(content := io.BytesIO(), **arrays)
        checks.recorded[f"{name}_{label}.npz"] = content.getvalue()
    lines = [
        "case = np.load(path)",
        f"arguments = [case[name][()] for name in {as_literal(passed)}]",
        f"run = submission.{name}(*arguments)",
    ]
    if found.entry.is_kernel:
        lines[-1:] = [
            'blocks, threads = case["the blocks"].tolist(), case["the threads"].tolist()',
            f'run = submission.kernel("{name}")[blocks, threads](*arguments)',
        ]
    values = passed if found.entry.is_kernel else found.outputs
    for output in found.outputs:
        is_all = not found.entry.is_kernel and len(values) == 1
        actual = "run.value" if is_all else f"run.value[{values.index(output)}]"
        expected, dtype = f'case["{output} after"]', found.cases["small"].after[output].dtype.name
        if dtype in checks_text.UNITS:
            lines += [f"expected = {expected}", *checks_text.close_cells(actual, dtype)]
        else:
            lines.append(f"grader.assert_equal({actual}, {expected})")
    lines += _on_device(found, checks)
    header = f"test_{name}(submission, case)"
    marks = f'@pytest.mark.parametrize("case", {as_literal(list(found.cases))})\n'
    call = [f'compare_{name}(submission, EXPECTED / f"{name}_{{case}}.npz")']
    test = checks_text.check(f"{name} gives the right answer", points, header, call, marks)
    return [checks_text.function(f"compare_{name}(submission, path)", lines), test]


def _on_device(found: Inference, checks: Checks) -> list[str]:
    if not found.is_on_device:
        note = f"{found.entry.name} does not seem to compute on the GPU, so no check asks for that."
        checks.to_decide.append(note)
        return []
    return [
        f'stores = case["{found.outputs[0]} after"].nbytes // {BYTES_A_STORE} or 1  # at the least',
        "grader.assert_computed_on_device(run, accesses=lambda *_: stores)",
    ]


def _guesses(found: Inference, memory: str) -> list[str]:
    name, launch = found.entry.name, found.cases["large"].launch
    arrays = ", ".join(f"{each}[{extent}]" for each, extent in found.extents.items())
    answers = " and ".join(
        "its return value" if each == RETURNED else each for each in found.outputs
    )
    how = (
        f"in blocks of {' × '.join(map(str, launch[1]))} threads" if launch else f"on the {memory}"
    )
    notes = [f"Does the handout agree? {name} gets {arrays} {how}, and its answer is {answers}."]
    notes += [
        f"{name} finds zeros in {each}, since the solution relies on them."
        for each in sorted(found.zeroed)
    ]
    if _ORDERED_BY_CHANCE.search(found.entry.code):
        notes.append(
            f"{name} uses what an atomic returns. "
            "If its cells may come in any order, sort them in the check."
        )
    return notes


def _for_staff(entry: Entry, points: str, reason: str, *, is_python: bool) -> str:
    needs_table = not (is_python or entry.is_kernel or entry.interface)
    callee = f'kernel("{entry.name}")[blocks, threads]' if entry.is_kernel else entry.name
    is_in_place = entry.is_kernel or entry.interface
    lines = [
        f"# STAFF: write this check, and take out the skip. Here, {reason}.",
        f"# The parameters are: {entry.parameters}",
        *["# assignment.toml needs a [[native]] table for it."] * needs_table,
        checks_text.SKIP,
        "# x = rng.random(1000, dtype=np.float32)",
        f"# run = submission.{callee}(x, ...)",
        f"# grader.assert_equal(run.value{'[1]' if is_in_place else ''}, expected)",
        "# grader.assert_computed_on_device(run, accesses=lambda *_: x.size // 4)",
    ]
    return checks_text.check(
        f"{entry.name} gives the right answer", points, f"test_{entry.name}(submission, rng)", lines
    )

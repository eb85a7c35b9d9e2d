"""Tells one thread's log line by line: its loads, its stores and which way it went."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

import numpy as np

from grader.model.explanation import MAX_REMARKS, Remark, ThreadChoice, ThreadSteps
from grader.model.finding import Location, mention
from grader.model.text import count
from grader.model.trace import format_size
from grader.vgpu.driver.history import Chosen, History, widths
from grader.vgpu.execution.lowering.recording import STORES
from grader.vgpu.execution.ptx.syntax import TYPE_BITS, Instruction
from grader.vgpu.execution.runtime import layout
from grader.vgpu.execution.source_lines import MARK_HOST, MARK_UNSET
from grader.worker.explaining import origins, value_types
from grader.worker.explaining.names import Clues, Names

_FIRST, _LAST = 10, 4  # of the steps at one line, those that are shown
_MOST_BRIEF = 6  # cells of one array
_MOST_ARRAYS = 8
_MOST_ENTRIES = 200_000
_LOADS = ("ld", "ldu")
_PREDICATES = ("and", "or", "xor", "not", "mov")


class _Step(NamedTuple):
    place: int  # among the launch's entries
    op: Instruction
    where: Location | None
    tests: tuple[int, ...] = ()  # of a branch, the places of its comparisons
    joined: str = ""  # of a shuffle of 64 bits, its value


def of_thread(
    choice: ThreadChoice, history: History, clues: Clues, store: int | None = None
) -> ThreadSteps:
    """`store` numbers the one of its stores to device memory that is being explained."""
    if not history.chosen:
        return ThreadSteps(title=f"No launch has the thread {choice}.", notes=_launches(history))
    return _Teller(history, history.chosen, clues).tell(store)


def _launches(history: History) -> list[str]:
    firsts = {(e.request.program, e.request.grid): e for e in reversed(history.launches)}
    return [
        f"Launch {each.number} is {each.request.program.name}, with a grid of "
        f"{format_size(each.request.grid)} and blocks of {format_size(each.request.block)}."
        for each in sorted(firsts.values(), key=lambda each: each.number)[:_MOST_ARRAYS]
    ] or ["No kernel of yours was launched."]


class _Teller:
    def __init__(self, history: History, chosen: Chosen, clues: Clues) -> None:
        self._history = history
        self._chosen = chosen
        self._clues = clues
        self._names = Names(chosen.launch, clues)
        self._entries = chosen.launch.entries
        self._kernel = chosen.launch.request.program.flattened
        self._store_widths = widths(chosen.launch, STORES)
        self._own = np.flatnonzero(self._entries["thread"] == chosen.thread)
        self._is_whole = chosen.is_whole and self._own.size <= _MOST_ENTRIES

    def tell(self, store: int | None) -> ThreadSteps:
        steps = self._steps()
        on_device = [s for s in steps if s.op.opcode in STORES and self._address(s) >= 1 << 32]
        target = on_device[store] if store is not None and store < len(on_device) else None
        steps = [step for step in steps if step is target or not self._is_internal(step)]
        who = self._names.thread(self._chosen.thread).capitalize()
        name = self._names.launch_name(self._history)
        return ThreadSteps(
            title=f"{who}, in {name}",
            steps=self._shortened(steps, target),
            reads=self._reads(steps, target) if target or store is None else [],
            notes=self._notes(steps, target),
        )

    def _is_internal(self, step: _Step) -> bool:
        return step.op.is_access and self._names.is_internal(self._address(step))

    def _steps(self) -> list[_Step]:
        steps: list[_Step] = []
        tests: dict[str, tuple[int, ...]] = {}  # by predicate, the comparisons that last set it
        made_of = {
            op.written[0]: op.read
            for _, op in self._kernel.instructions
            if op.opcode in _PREDICATES and op.types == ["pred"]
        }

        def tests_of(name: str, depth: int = 0) -> tuple[int, ...]:
            parts = made_of.get(name, []) if depth < 8 else []
            return tests.get(name) or tuple(n for part in parts for n in tests_of(part, depth + 1))

        own = self._own[:_MOST_ENTRIES]
        positions = self._entries["position"][own].tolist()
        lines = {position: self._names.line(position) for position in set(positions)}
        for place, position in zip(own.tolist(), positions, strict=True):
            op = self._names.op(position)
            step = _Step(place, op, lines[position])
            if op.opcode == "setp":
                tests |= dict.fromkeys(op.written, (place,))
            elif op.opcode in ("bra", "exit") and op.guard:
                if found := tuple(sorted(set(tests_of(op.guard.text)))):
                    steps.append(step._replace(tests=found))
            elif not (op.is_access and self._names.is_local(self._address(step))):
                steps.append(step)
        return [step for step in self._joined(steps) if step.where or step.op.is_access]

    def _joined(self, steps: list[_Step]) -> Iterator[_Step]:
        """The two halves of a shuffle of 64 bits are one step."""
        halves = value_types.halves(self._kernel)
        words: dict[str, dict[bool, int]] = defaultdict(dict)
        for step in steps:
            if step.op.opcode != "shfl" or step.op.written[0] not in halves:
                yield step
                continue
            register, is_high = halves[step.op.written[0]]
            words[register][is_high] = int(self._entries[step.place]["second"]) & 0xFFFFFFFF
            if len(words[register]) == 2:
                both = words.pop(register)
                value = self._names.types.joined(register, both[False], both[True])
                yield step._replace(joined=value)

    def _shortened(self, steps: list[_Step], target: _Step | None) -> list[Remark]:
        """Of a line that runs often, the first steps and the last."""
        totals, seen = Counter(step.where for step in steps), Counter[Location | None]()
        is_kept = []
        for step in steps:
            seen[step.where] += 1
            is_end = seen[step.where] <= _FIRST or totals[step.where] - seen[step.where] < _LAST
            is_kept.append(is_end or totals[step.where] <= 2 * _FIRST or step is target)
        for n, step in enumerate(steps):  # a loop's tests go with the turns that are shown
            if not step.op.is_access and 0 < n < len(steps) - 1 and not is_kept[n - 1]:
                is_kept[n] = is_kept[n] and is_kept[n + 1]
        kept = [n for n, keeps in enumerate(is_kept) if keeps]
        if len(kept) > (most := MAX_REMARKS // 2 - 2):
            ends = [*kept[: most * 3 // 4], *kept[-most // 4 :]]
            kept = sorted({*ends, *(n for n in kept if steps[n] is target)})
        remarks, last = [], -1
        for n in kept:
            if n > last + 1:
                remarks.append(Remark(f"… {count(n - last - 1, 'more step')} …"))
            text = self._text(steps[n], steps[n + 1] if n + 1 < len(steps) else None)
            remarks.append(Remark(text + "   ← this cell" * (steps[n] is target), steps[n].where))
            last = n
        return remarks

    def _text(self, step: _Step, following: _Step | None) -> str:
        op, entry = step.op, self._entries[step.place]
        if step.tests:
            facts = (self._entries[place] for place in step.tests)
            found = " and ".join(
                value_types.compared(self._names.op(int(position)), int(first), int(second))
                for position, _, first, second in facts
            )
            ends = following is None and self._is_whole
            return f"found {found}" + ", and then ended" * ends
        if op.opcode in STORES:
            return origins.store_text(self._names, entry)
        if op.opcode in _LOADS:
            source = self._source(step)
            return f"read {self._read(step)}" + (f"   ({source})" if source else "")
        if op.opcode in ("shfl", "tex"):
            what = "a shuffle" if op.opcode == "shfl" else "a texture"
            value = step.joined or self._names.types.moved(op, int(entry["second"]))
            return f"got {value} from {what}"
        return "reached a barrier"

    def _read(self, step: _Step) -> str:
        cell = self._names.cell(self._address(step), TYPE_BITS[step.op.type] // 8)
        if cell.is_outside:
            return f"{cell.text}, outside the array"
        value = self._names.types.moved(step.op, int(self._entries[step.place]["second"]))
        return f"{cell.text} = {value}"

    def _source(self, step: _Step) -> str:
        """Who had written what a load read, unless that was the host."""
        address, names, chosen = self._address(step), self._names, self._chosen
        region, offset = layout.split(address)
        if self._has_unlisted or names.cell(address, TYPE_BITS[step.op.type] // 8).is_outside:
            return ""
        earlier = self._entries[: step.place]
        covers = np.uint64(address) - earlier["first"] < self._store_widths[: step.place]
        is_shared = region < layout.BLOCK_REGIONS
        if (writes := np.flatnonzero(covers)).size and (is_shared or self._history.is_whole):
            position, thread, _, _ = map(int, earlier[writes[-1]].tolist())
            who = names.thread(thread, with_block=not is_shared)
            who = "this thread" if thread == chosen.thread else who
            return f"from {who}, at {mention(names.line(position), step.where)}"
        if is_shared:
            return "" if region == layout.RESERVED_REGION else "no thread had written it yet"
        if region not in chosen.marks or (mark := chosen.marks[region][offset]) == MARK_HOST:
            return ""
        if mark == MARK_UNSET:
            return "nothing had written it"
        if (writer := int(chosen.writers[region][offset])) <= 0 or self._history.has_gaps:
            return ""
        launch, place = self._history.entry(writer)
        who = Names(launch, self._clues).thread(int(launch.entries[place]["thread"]))
        return f"from {who}, in launch {launch.number}"

    def _reads(self, steps: list[_Step], target: _Step | None) -> list[str]:
        """Those that led to the store: since that line last wrote another cell."""
        loads = [step for step in steps if step.op.opcode in _LOADS]
        if target:
            loads = [step for step in loads if step.place < target.place]
            others = (
                step.place
                for step in steps
                if step.op.opcode in STORES and step.place < target.place
                if step.where == target.where and self._address(step) != self._address(target)
            )
            start = max(others, default=-1)
            loads = [step for step in loads if step.place > start] or loads
        by_array: dict[tuple[int, str], list[_Step]] = {}
        arrays: dict[tuple[int, int], str] = {}
        for step in loads:
            address, position = self._address(step), int(self._entries[step.place]["position"])
            region = layout.split(address)[0]
            if (region, position) not in arrays:
                arrays[region, position] = self._names.cell(address, 1).array
            by_array.setdefault((region, arrays[region, position]), []).append(step)
        texts = []
        for reads in list(by_array.values())[:_MOST_ARRAYS]:
            if len(reads) <= _MOST_BRIEF:
                texts.append(", ".join(map(self._read, reads)))
            else:
                shown = [*map(self._read, reads[:3]), "…", self._read(reads[-1])]
                texts.append(f"{', '.join(shown)} ({len(reads):,} reads)")
        return texts

    def _notes(self, steps: list[_Step], target: _Step | None) -> list[str]:
        notes = [f"{' and '.join(names)} are the same array." for names in self._names.aliases()]
        if not self._is_whole:
            notes.append("Its later steps may be missing: the launch was too long, or was stopped.")
        elif not any(s.op.opcode in STORES and self._address(s) >= 1 << 32 for s in steps):
            last = next((step for step in reversed(steps) if step.tests), None)
            why = f" At {mention(last.where)} it {self._text(last, last)}." if last else ""
            notes += [f"It wrote nothing to device memory.{why}"] * (not self._has_unlisted)
        if self._has_unlisted:
            notes.append("What tensor cores, surfaces and asynchronous copies move is not listed.")
        elif target and not any(
            step.op.opcode in (*_LOADS, "tex", "shfl")
            for step in steps
            if step.place < target.place
        ):
            notes.append("It had read nothing from device or shared memory by then.")
        return notes

    @cached_property
    def _has_unlisted(self) -> bool:
        ops = (op for _, op in self._kernel.instructions)
        return any(op.is_matrix or op.opcode in ("cp", "sust", "suld") for op in ops)

    def _address(self, step: _Step) -> int:
        return int(self._entries[step.place]["first"])

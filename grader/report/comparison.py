"""What changed between two results, and why, for a terminal."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from rich.console import Console
from rich.table import Table
from rich.text import Text

from grader.model.forecast import Forecast, Gain
from grader.model.result import Result
from grader.model.script import ScriptResult
from grader.model.text import count, plain
from grader.model.trace import format_size
from grader.report import forecast_wording as words
from grader.report import profile_figures, script_report, terminal, wording
from grader.report.forecast_wording import Kernel

MAX_KERNELS = 6

# What may explain a change in a kernel's time. Each is shown only if it differs.
_TRAITS: dict[str, Callable[[Kernel], str]] = {
    "launches": lambda kernel: f"{kernel.count:,}",
    "blocks": lambda kernel: _own(kernel, format_size(kernel.longest.grid)),
    "threads a block": lambda kernel: _own(kernel, format_size(kernel.longest.block)),
    "occupancy": lambda kernel: _own(kernel, profile_figures.percent(kernel.longest.occupancy)),
    "bytes moved": lambda kernel: wording.size(float(f"{kernel.nbytes:.2g}")),
}

Rows = Iterator[tuple[str, str]]


class Side(NamedTuple):
    name: str
    result: Result | ScriptResult


def show(old: Side, new: Side, console: Console) -> None:
    def section(title: str, rows: Rows) -> None:
        if listed := list(rows):
            table = Table.grid(padding=(0, 2))
            table.add_column(overflow="fold")
            table.add_column(overflow="fold")
            for label, text in listed:
                table.add_row(Text(plain(label)), Text(plain(text)))
            console.line()
            terminal.say(console, Text(plain(title), "bold"))
            terminal.say(console, table, 2)

    terminal.say(console, Text(plain(f"{old.name} → {new.name}"), "bold"))
    if isinstance(old.result, Result) and isinstance(new.result, Result):
        section("Points", _points(old.result, new.result))
    section("Not a fair comparison of speed", _doubts(old.result, new.result))
    section("Measured", _measured(old.result, new.result))
    before, after = old.result.forecast, new.result.forecast
    if not (before and after):
        return
    section(f"Forecast for the {plain(after.card_title, 60)}", _whole(before, after))
    pairs = _pairs(words.kernels(before), words.kernels(after))
    changed = [pair for pair in pairs if len(pairs) == 1 or not _is_unchanged(*pair)][:MAX_KERNELS]
    for was, now in changed:
        names = " → ".join(dict.fromkeys(kernel.name for kernel in (was, now) if kernel))
        section(f"Kernel {names}", _kernel(was, now, before, after))
    if rest := len(pairs) - len(changed):
        how = "less" if len(changed) == MAX_KERNELS else "little or not at all"
        noun = "other kernel" if changed else "kernel"
        terminal.say(console, Text(f"\n{count(rest, noun)} changed {how}."))
    section("Causes of slowness", _causes(before, after))
    if not after.is_checked:
        terminal.say(console, Text(f"\n{words.UNCHECKED}", "dim"))


def _points(old: Result, new: Result) -> Rows:
    yield "in all", f"{_change(f'{old.score:g}', f'{new.score:g}')} of {new.possible:g}"
    if old.unmeasured != new.unmeasured:
        yield "left open", _change(f"{old.unmeasured:g}", f"{new.unmeasured:g}")
    earlier = {check.id: check for check in old.checks}
    for check in new.checks:
        if (was := earlier.get(check.id)) and wording.points(was) != wording.points(check):
            yield _change(wording.points(was), wording.points(check)), check.title


def _doubts(old: Result | ScriptResult, new: Result | ScriptResult) -> Rows:
    for name, result in (("old", old), ("new", new)):
        if isinstance(result, ScriptResult) and (result.outcome != "clean" or not result.forecast):
            yield name, script_report.summary(result)
        elif not result.forecast:
            error = next(filter(wording.is_error, result.findings), None)
            yield name, "It has no forecast" + (f". Mend its {error.code} first." if error else ".")
        elif not result.forecast.profile:
            yield name, "Its speed check is hidden, so its kernels are not shown."


def _measured(old: Result | ScriptResult, new: Result | ScriptResult) -> Rows:
    before, after = _measured_ms(old), _measured_ms(new)
    if before and after and old.device == new.device:
        times = _change(words.duration(before, 3), words.duration(after, 3))
        yield f"on the {plain(new.device.name, 100)}", f"{times}, {words.against(after, before)}"


def _measured_ms(result: Result | ScriptResult) -> float:
    if isinstance(result, Result):
        return result.speed.student_ms if result.speed else 0
    is_whole = result.outcome == "clean" and all(row.measured_ms for row in result.launches)
    return sum(row.count * (row.measured_ms or 0) for row in result.launches) * is_whole


def _whole(old: Forecast, new: Forecast) -> Rows:
    before, after = words.span(old), words.span(new)
    yield "time", _change(before, after) + f", {words.against(new.ms, old.ms)}" * (before != after)
    if new.reference_ms:
        yield "the reference", words.duration(new.reference_ms)
    if old.points is not None and new.points is not None and new.possible:
        points = _change(words.expected(old), words.expected(new))
        yield "speed points" + " to expect" * (not new.is_marked), f"{points} of {new.possible:g}"
    if old.profile and new.profile and (words.copies_ms(old) or words.copies_ms(new)):
        yield "copies", _change(_copies(old), _copies(new))


def _copies(forecast: Forecast) -> str:
    rows = forecast.profile.copies if forecast.profile else []
    nbytes, ms = sum(row.nbytes for row in rows), sum(row.ms for row in rows)
    calls = count(sum(row.count for row in rows), "call")
    return f"{wording.size(nbytes)} in {calls}, {words.span(forecast, ms)}" if rows else "none"


def _pairs(old: list[Kernel], new: list[Kernel]) -> list[tuple[Kernel | None, Kernel | None]]:
    """By name, the biggest change first. If one went and one came, it has been renamed."""
    before, after = ({kernel.longest.kernel: kernel for kernel in side} for side in (old, new))
    gone = [name for name in before if name not in after]
    come = [name for name in after if name not in before]
    if len(gone) == len(come) == 1:
        before[come[0]] = before.pop(gone[0])
    pairs = [(before.get(name), after.get(name)) for name in before | after]
    return sorted(pairs, key=lambda pair: -abs(_ms(pair[0]) - _ms(pair[1])))


def _is_unchanged(was: Kernel | None, now: Kernel | None) -> bool:
    if not (was and now and words.is_like(was.ms, now.ms)):
        return False
    return all(trait(was) == trait(now) for trait in _TRAITS.values())


def _kernel(was: Kernel | None, now: Kernel | None, old: Forecast, new: Forecast) -> Rows:
    before = words.span(old, was.ms) if was else "not launched"
    after = words.span(new, now.ms) if now else "not launched"
    pace = f", {words.against(now.ms, was.ms)}" if was and now else ""
    yield "time", _change(before, after) + pace * (before != after)
    if was and now:
        yield "limited by", _change(*(words.BOUNDS[each.longest.bound] for each in (was, now)))
        for label, trait in _TRAITS.items():
            if trait(was) != trait(now):
                yield label, _change(trait(was), trait(now))
    elif now:
        yield "limited by", words.BOUNDS[now.longest.bound]


def _causes(old: Forecast, new: Forecast) -> Rows:
    """By kind, since an edit moves the lines."""
    if not (old.profile and new.profile):
        return
    before, after = ({each.cause: each for each in side.causes[::-1]} for side in (old, new))
    for each in old.causes:
        if before[each.cause] is each and each.cause not in after:
            yield "✓ gone", _named(each)
    for each in new.causes:
        if after[each.cause] is each:
            gain = f"{_named(each)}: about {words.factor(each.gain)} as fast if mended."
            is_new = each.cause not in before.keys() | old.profile.causes_when_full
            yield ("✗ new", f"{gain} {each.hint}") if is_new else ("! still", gain)


def _named(gain: Gain) -> str:
    place = f", {wording.place(*gain.where)}" if gain.where else ""
    return profile_figures.CAUSES[gain.cause] + place


def _change(before: str, after: str) -> str:
    return f"still {after}" if before == after else f"{before} → {after}"


def _own(kernel: Kernel, text: str) -> str:
    return "a library's choice" if kernel.longest.by_library else text


def _ms(kernel: Kernel | None) -> float:
    return kernel.ms if kernel else 0

"""A Result for a terminal. Everything goes through Text, so nothing is read as markup."""

import itertools
import math
from pathlib import Path

from rich.console import Console
from rich.table import Table
from rich.text import Text

from grader.model.evidence import ErrorMap, Level
from grader.model.finding import Finding
from grader.model.forecast import Forecast
from grader.model.result import Check, Result
from grader.model.text import count, plain
from grader.report import explanation, forecast_wording, wording
from grader.report.console import MAX_WIDTH, say

__all__ = ["MAX_WIDTH", "point_to", "say", "show", "show_findings"]

OUTPUT_LINES = 10

_COLOURS = {"passed": "green", "failed": "red", "blocked": "yellow", "unmeasured": "cyan"}
_MAP_ROWS, _MAP_COLUMNS = 6, 32
_MARKS = {Level.RIGHT: ".", Level.NEAR: "x", Level.FAR: "X", Level.MISSING: "?"}


def show_findings(findings: list[Finding], console: Console) -> None:
    for finding in findings:
        _show_finding(finding, None, console)


def show(result: Result, console: Console) -> None:
    say(console, _text(f"{result.assignment}: {result.title}", "bold"))
    score = (f"{result.score:g} of {result.possible:g} points.", "bold")
    say(console, Text.assemble(score, " ", wording.summary(result)))
    if check := wording.unexplained(result):
        console.line()
        say(console, _text(f"✗ Failed: {check.title}", "bold red"))
        say(console, _text(check.message), 2)
    for finding in result.findings:
        _show_finding(finding, wording.failed_check(finding, result), console)
        if finding is result.findings[0] and finding.repeat:
            # On one line however long, so that it can be copied.
            console.print(
                Text.assemble(("  Repeat: ", "dim"), _text(finding.repeat)), soft_wrap=True
            )
    if result.evidence and result.evidence.error_map:
        _show_map(result.evidence.error_map, console)
    if result.evidence and result.evidence.explanation:
        explanation.show(result.evidence.explanation, console)
    console.line()
    say(console, _table(result))
    if result.speed:
        console.line()
        say(console, Text(wording.speed(result)))
    if result.forecast:
        _show_forecast(result.forecast, console)
    if lines := _folded(result.output):
        console.line()
        more = f" (the first {OUTPUT_LINES} lines)" if len(lines) > OUTPUT_LINES else ""
        say(console, Text(f"Your code printed{more}:", "bold"))
        for line in lines[:OUTPUT_LINES]:
            say(console, Text(f"│ {plain(line)}", "dim", no_wrap=True, overflow="ellipsis"))
    console.line()
    say(console, _text(wording.setting(result), "dim"))


def point_to(report: Path | None, console: Console) -> None:
    if report:
        console.print(_text(f"The report is {report}"), soft_wrap=True)
    else:
        say(
            console, Text("Add --out DIR for the full report, with your source and figures.", "dim")
        )


def _text(text: str, style: str = "") -> Text:
    return Text(plain(text), style)


def _folded(output: str) -> list[str]:
    """Each call prints again, so equal lines in a row are shown once."""
    runs = ((line, len(list(same))) for line, same in itertools.groupby(output.splitlines()))
    return [f"{line}   ({times:,} times)" if times > 1 and line else line for line, times in runs]


def _show_finding(finding: Finding, check: Check | None, console: Console) -> None:
    is_error = wording.is_error(finding)
    heading = _text(f"{'✗' if is_error else '!'} {finding.code}")
    heading.stylize("bold red" if is_error else "bold yellow")
    if finding.lost:
        heading.append(f", {wording.cost(finding)}", "bold")
    if check:
        heading.append(f". Fails “{plain(check.title)}”")
    console.line()
    say(console, heading)
    for where, text in wording.quotes(finding):
        say(console, Text.assemble((wording.place(*where), "cyan"), "   ", _text(text, "bold")), 2)
    say(console, _text(finding.message), 2)
    if finding.hint:
        say(console, _text(finding.hint, "italic"), 2)


def _show_forecast(forecast: Forecast, console: Console) -> None:
    console.line()
    headline = (forecast_wording.headline(forecast), "bold")
    say(console, Text.assemble(headline, forecast_wording.standing(forecast)))
    for line in forecast_wording.parts(forecast):
        say(console, Text(line), 2)
    for note in forecast_wording.notes(forecast):
        say(console, Text(note, "dim"))


def _show_map(errors: ErrorMap, console: Console) -> None:
    """Only if it shows a pattern."""
    tall = math.ceil(len(errors.rows) / _MAP_ROWS)
    wide = math.ceil(len(errors.rows[0]) / _MAP_COLUMNS)
    levels = [
        [
            Level(int(max(max(row[x : x + wide]) for row in errors.rows[y : y + tall])))
            for x in range(0, len(errors.rows[0]), wide)
        ]
        for y in range(0, len(errors.rows), tall)
    ]
    used = sorted({level for row in levels for level in row})
    if Level.RIGHT not in used or len(used) == 1:
        return
    console.line()
    say(console, _text(f"The {count(errors.wrong, 'wrong cell')} of {errors.call}:"))
    for row in levels:
        say(console, Text("".join(_MARKS[level] for level in row)), 2)
    legend = [f"{_MARKS[level]} {wording.LEVELS[level]}" for level in used]
    if (cells := math.prod(errors.shape) / (len(levels) * len(levels[0]))) > 1:
        legend.append(f"(each mark is the worst of about {math.ceil(cells):,} cells)")
    say(console, Text("   ".join(legend), "dim"), 2)


def _table(result: Result) -> Table:
    """Failed checks by name. The others share a row, so that the cause stays on the screen."""
    table = Table.grid(padding=(0, 1))
    table.add_column(no_wrap=True)
    table.add_column(no_wrap=True)
    table.add_column(overflow="fold")
    table.add_column(justify="right", no_wrap=True)
    remarks = wording.remarks(result)
    for group, checks in wording.groups(result):
        rows: dict[object, list[Check]] = {}
        for check in checks:
            shared = check.status, wording.first_sentence(check)
            key = check.id if check.status == "failed" or check.reason == "manual" else shared
            rows.setdefault(key, []).append(check)
        for index, alike in enumerate(rows.values()):
            first, colour = alike[0], _COLOURS[alike[0].status]
            title = _text(first.title if len(alike) == 1 else wording.all_of(alike))
            if len(alike) == 1 and first.status in ("blocked", "unmeasured"):
                is_elsewhere = first.reason in ("hidden", "manual")
                state = wording.status(first) if is_elsewhere else first.status
                title.append(f" ({state})", colour)
            if first.id in remarks:
                title.append(f"\n{plain(remarks[first.id])}", "dim")
            symbol = Text(wording.SYMBOLS[first.status], colour)
            table.add_row(
                Text("" if index else group, "bold"), symbol, title, wording.points(*alike)
            )
    return table

"""A Result for a terminal. Everything goes through Text, so nothing is read as markup."""

from rich.console import Console, RenderableType
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from grader.model.finding import Finding
from grader.model.result import Result
from grader.model.script import cell_name
from grader.report import wording

MAX_WIDTH = 100
OUTPUT_LINES = 10

_COLOURS = {"passed": "green", "failed": "red", "blocked": "yellow", "unmeasured": "cyan"}


def say(console: Console, item: RenderableType, indent: int = 0) -> None:
    padded = Padding(item, (0, 0, 0, indent), expand=False)
    console.print(padded, width=min(console.width, MAX_WIDTH))


def place(file: str, line: int, cell: int | None = None) -> str:
    return f"{cell_name(file, cell) if cell else file}:{line}"


def show_findings(findings: list[Finding], console: Console) -> None:
    for finding in findings:
        console.line()
        say(console, _heading(finding))
        for item in _details(finding):
            say(console, item, 2)


def show(result: Result, console: Console) -> None:
    say(console, Text(f"{result.assignment}: {result.title}", "bold"))
    score = (f"{result.score:g} of {result.possible:g} points.", "bold")
    say(console, Text.assemble(score, " ", wording.summary(result)))
    show_findings(result.findings, console)
    console.line()
    say(console, _table(result))
    if result.speed:
        console.line()
        say(console, Text(wording.speed(result)))
    if lines := result.output.splitlines():
        console.line()
        more = f" (the first {OUTPUT_LINES} lines)" if len(lines) > OUTPUT_LINES else ""
        say(console, Text(f"Your code printed{more}:", "bold"))
        for line in lines[:OUTPUT_LINES]:
            say(console, Text(f"│ {line}", "dim", no_wrap=True, overflow="ellipsis"))
    console.line()
    say(console, Text(wording.setting(result), "dim"))


def _heading(finding: Finding) -> Text:
    is_error = finding.severity == "error" and finding.code != "unsupported"
    mark = ("✗ " if is_error else "! ") + finding.code
    return Text(mark, "bold red" if is_error else "bold yellow")


def _details(finding: Finding) -> list[Text]:
    details = []
    own = place(finding.file or "", finding.line or 0, finding.cell or None)
    if finding.line:
        details.append(_source(own, finding.source))
    if finding.related and place(*finding.related) != own:
        details.append(_source(place(*finding.related), finding.related_source))
    details.append(Text(finding.message))
    return [*details, Text(finding.hint, "italic")] if finding.hint else details


def _source(where: str, text: str) -> Text:
    return Text.assemble((where, "cyan"), "   ", (text, "bold"))


def _table(result: Result) -> Table:
    table = Table.grid(padding=(0, 1))
    table.add_column(no_wrap=True)
    table.add_column(no_wrap=True)
    table.add_column(overflow="fold")
    table.add_column(justify="right", no_wrap=True)
    said = {finding.message for finding in result.findings}
    for group, checks in wording.groups(result):
        for index, check in enumerate(checks):
            colour = _COLOURS[check.status]
            title = Text(check.title)
            if check.status in ("blocked", "unmeasured"):
                title.append(f" ({check.status})", colour)
            if check.message and check.message not in said:
                said.add(check.message)
                title.append(f"\n{check.message}", "dim")
            symbol = Text(wording.SYMBOLS[check.status], colour)
            table.add_row(
                Text("" if index else group, "bold"), symbol, title, wording.points(check)
            )
    return table

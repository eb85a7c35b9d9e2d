import io
import re
from html.parser import HTMLParser

import msgspec
import pytest
from msgspec.structs import replace
from rich.console import Console

from grader.model.evidence import Interval, Roofline, Span, Timeline
from grader.model.result import Speed
from grader.model.text import plain
from grader.report import charts, html, terminal, timeline_grid
from reports import NASTY, SAMPLES, hostile, sample, stored


class Page(HTMLParser):
    def __init__(self, result):
        super().__init__()
        self.tags, self.ids, self.addresses, self.text = set(), [], [], ""
        self.feed(html.render(result))

    def handle_starttag(self, tag, attrs):
        self.tags.add(tag)
        self.ids += [value for name, value in attrs if name == "id"]
        self.addresses += [value for name, value in attrs if name in ("src", "href")]

    def handle_data(self, data):
        self.text += data


def on_terminal(result, **options):
    console = Console(file=io.StringIO(), **{"width": 80} | options)
    terminal.show(result, console)
    return console.file.getvalue()


@pytest.mark.parametrize("name", SAMPLES)
def test_a_stored_result_opens_whole(name):
    kept = msgspec.json.decode(stored(name))
    reopened = msgspec.json.decode(sample(name).to_json())
    assert kept["format"] == 1
    assert {key: reopened[key] for key in kept} == kept


@pytest.mark.parametrize("name", SAMPLES)
def test_every_link_of_a_page_leads_to_a_place_in_it(name):
    page = Page(sample(name))
    links = [address for address in page.addresses if not address.startswith("data:image/png")]
    assert links and set(links) <= {f"#{anchor}" for anchor in page.ids}
    assert len(set(page.ids)) == len(page.ids)


def test_the_page_keeps_students_text_as_text():
    page = Page(hostile())
    assert not page.tags & {"script", "link", "img"}
    assert all(re.fullmatch(r"#[\w-]+", address) for address in page.addresses)
    assert page.text.count(NASTY) >= 15


def test_the_terminal_keeps_students_text_as_text():
    assert on_terminal(hostile("[link=x][/bold]")).count("[link=x][/bold]") >= 8
    shown = on_terminal(hostile("\x1b]8;;x\x07\x9b2J\r"), force_terminal=True)
    assert not set(re.sub(r"\x1b\[[\d;]*m", "", shown)) & set("\x1b\x07\x9b\r")


def test_the_first_screen_has_the_cause_once():
    result = sample("result-interval")
    cause, lines = result.findings[0], on_terminal(result).splitlines()
    screen = " ".join(" ".join(lines[:14]).split())
    for part in (f"{result.score:g} of 100", f"costs {cause.lost:g} points", cause.hint):
        assert part in screen
    assert f"timing.py:{cause.line}" in screen and "Fails “" in screen
    assert f"  Repeat: {cause.repeat}" in lines
    assert (
        " ".join(" ".join(lines).split()).count(cause.message) == screen.count(cause.message) == 1
    )


def test_a_check_that_fails_with_no_finding_is_the_next_thing_to_mend():
    result = sample("result-interval")
    result.findings = []
    failed = next(check for check in result.checks if check.status == "failed")
    failed.message = "A plain assert."
    assert on_terminal(result).splitlines()[4].strip() == "A plain assert."
    assert "Mend this first\nA plain assert." in Page(result).text


def test_a_fault_of_ours_is_not_called_a_mistake_or_a_pass():
    result = sample("result-interval")
    result.checks = [replace(check, status="unmeasured", reason="fault") for check in result.checks]
    result.findings, result.score, result.unmeasured = [], 0, 100
    text = Page(result).text
    assert "Not everything could be judged" in text and "mend" not in text.lower()


def test_an_interval_is_drawn_beside_what_it_holds():
    grid = timeline_grid.lay_out(sample("result-interval").evidence.timeline)

    def rows(box):
        top, _, bottom, _ = map(int, box.area.split("/"))
        return set(range(top, bottom))

    for interval in grid.intervals:
        beside = [span.item for span in grid.spans if rows(span) <= rows(interval)]
        assert {span.kind for span in beside} == set(interval.item.holds)
        assert sum(span.count for span in beside) == sum(interval.item.holds.values())
    assert len(grid.intervals) == 3


def test_a_timed_compile_is_drawn_inside_its_interval():
    compiling = Span(kind="compile", stream=0, start_ms=0, end_ms=211, where=None)
    timed = Interval(start_ms=0.002, end_ms=211, start=None, end=None, holds={"compile": 1})
    grid = timeline_grid.lay_out(Timeline(call="", spans=[compiling], intervals=[timed], omitted=0))
    assert [box.area for box in grid.spans + grid.intervals] == ["2 / 1 / 3 / 2", "2 / 2 / 3 / 3"]


def test_the_speed_bars_show_the_cpu_at_its_best_and_the_call_with_its_copies():
    times = {"cpu_ms": 50, "reference_ms": 0.2, "student_ms": 0.3, "call_ms": 80}
    bars = charts.speed_bars(
        Speed(**times, minimum_speedup=5, pairs=3), None, {"numpy": 40, "parallel": 8}
    )
    assert [bar.key for bar in bars] == [
        "call",
        "cpu",
        "numpy",
        "minimum",
        "parallel",
        "yours",
        "good",
    ]


def test_the_speed_bars_run_from_slow_to_fast():
    speed = Speed(cpu_ms=800, reference_ms=20, student_ms=1600, minimum_speedup=4, pairs=3)
    bars = charts.speed_bars(speed, tuned_ms=10, cpu_ms={})
    speedups = [("yours", 0.5), ("cpu", 1), ("minimum", 4), ("good", 40), ("tuned", 80)]
    assert [(bar.key, bar.speedup) for bar in bars] == speedups
    assert 0 < bars[0].percent < bars[1].percent < bars[-1].percent == 100


@pytest.mark.parametrize(("nbytes", "ceiling"), [(4e9, 250), (1e6, 10_000)])
def test_the_roof_is_the_lower_of_the_two_limits(nbytes, ceiling):
    peaks = {"precision": "float32", "peak_flops": 1e13, "peak_bytes": 1e12}
    roofline = Roofline(**peaks, flops=1e9, nbytes=nbytes, kernel_ms={"yours": 8})
    assert (charts.ceiling(roofline), charts.rates(roofline)) == (ceiling, {"yours": 125})
    plot = charts.roof(roofline)
    for x, y in plot.series["roof"] + plot.series["yours"]:
        assert charts.LEFT <= plot.x.at(x) <= charts.RIGHT
        assert charts.TOP <= plot.y.at(y) <= charts.BOTTOM


def test_a_hardware_result_shows_every_speed_figure():
    text = Page(sample("result-h100")).text
    for part in (
        "One CPU core",
        "Minimum",
        "Yours",
        "Good reference",
        "Tuned reference",
        "Roofline",
        "% of the roof",
        "Time against size",
    ):
        assert part in text


def test_a_slow_submission_is_pointed_to_its_costly_line():
    top = Page(sample("result-h100")).text.partition("Then look at")[0]
    assert "Mend this first: too-slow" in top and "Start at heat.py:16 (uncoalesced)" in top


def test_the_page_stays_under_a_megabyte():
    result = hostile('"' * 1000)
    result.findings *= 30
    result.output = "'" * (128 << 10)
    source = result.evidence.sources[0]
    source.length, source.lines = 800, dict.fromkeys(range(1, 801), "1<" * 20)
    for check in result.checks:
        check.status, check.message = "failed", check.id + "&" * 2000
    assert len(html.render(result).encode()) < html.MAX_BYTES


def test_control_characters_are_spelt_out():
    assert plain("a\x00\x1b[2J\r\u202e\udc80é\n") == "a\\x00\\x1b[2J\\r\\u202e\\udc80é\n"
    assert plain("x" * 50, 10) == "x" * 9 + "…"

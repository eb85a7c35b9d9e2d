from html.parser import HTMLParser

import msgspec
from rich.console import Console

from grader.model.finding import Finding
from grader.model.result import Result
from grader.model.text import plain
from grader.report import html, terminal
from support import ROOT

SAMPLE = (ROOT / "tests/samples/result-format-1.json").read_bytes()
NASTY = '</pre><script src="x">[link=x][/bold]{{ 7 * 7 }}'


def nasty_result():
    result = msgspec.json.decode(SAMPLE, type=Result)
    texts = dict.fromkeys(("code", "file", "message", "hint", "source"), NASTY)
    result.findings = [Finding(line=1, **texts)]
    result.output = result.checks[0].message = NASTY
    return result


def test_a_stored_result_opens_whole():
    stored = msgspec.json.decode(SAMPLE)
    reopened = msgspec.json.decode(msgspec.json.decode(SAMPLE, type=Result).to_json())
    assert stored["format"] == 1
    assert {key: reopened[key] for key in stored} == stored


def test_the_page_is_self_contained_and_keeps_students_text_as_text():
    tags, attributes, text = set(), set(), []

    class Page(HTMLParser):
        def handle_starttag(self, tag, attrs):
            tags.add(tag)
            attributes.update(name for name, _ in attrs)

        def handle_data(self, data):
            text.append(data)

    Page().feed(html.render(nasty_result()))
    assert not tags & {"script", "link", "img"} and not attributes & {"src", "href"}
    assert "".join(text).count(NASTY) == 7


def test_the_terminal_keeps_students_text_as_text():
    console = Console(width=100, record=True)
    terminal.show(nasty_result(), console)
    assert console.export_text().count(NASTY) >= 5


def test_control_characters_are_spelt_out():
    assert plain("a\x00\x1b[2J\r\u202e\udc80é\n") == "a\\x00\\x1b[2J\\r\\u202e\\udc80é\n"
    assert plain("x" * 50, 10) == "x" * 9 + "…"

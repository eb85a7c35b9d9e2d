"""The report in a real Chromium."""

import pytest

from chromium import CONTRAST, OVERFLOW, PAPER, PHONE
from grader.report import html
from reports import NASTY, SAMPLES, hostile, sample

pytestmark = pytest.mark.slow


def is_in_view(locator):
    box = locator.bounding_box()
    return box["y"] >= 0 and box["y"] + box["height"] <= PHONE["height"]


@pytest.mark.parametrize("name", SAMPLES)
def test_a_report_is_readable_on_a_phone_in_the_dark_and_in_print(visit, name):
    page = visit(html.render(sample(name)))
    for selector in ("#score", "#next .label", "#next .quote", "#next p"):
        assert all(map(is_in_view, page.locator(selector).all()[:2]))
    assert page.evaluate("[...document.images].every(image => image.naturalWidth)")
    papers = []
    for media, scheme in (("screen", "light"), ("screen", "dark"), ("print", "dark")):
        page.emulate_media(media=media, color_scheme=scheme)
        assert page.evaluate(OVERFLOW) <= 0
        assert page.evaluate(CONTRAST) >= 4.5
        papers.append(page.evaluate(PAPER))
    assert papers[0] == papers[2] == "rgb(255, 255, 255)" != papers[1]


def test_a_finding_leads_to_its_line_and_back(visit):
    result = sample("result-interval")
    page = visit(html.render(result))
    assert page.inner_text("#score") == f"{result.score:g} of 100 points"
    page.click("#next .quote a")
    assert page.inner_text(":target > code").strip() == result.findings[0].source
    assert is_in_view(page.locator(":target"))
    page.click(":target .note a")
    assert is_in_view(page.locator("#next .label"))


def test_students_text_runs_nothing_even_without_the_policy(visit):
    lines = html.render(hostile(NASTY + "w" * 80)).splitlines()
    page = visit("\n".join(line for line in lines if "Content-Security-Policy" not in line))
    assert page.title().startswith("assignment3") and page.locator("script, img").count() == 0
    assert page.inner_text("body").count(NASTY) >= 15
    assert page.evaluate(OVERFLOW) <= 0


def test_a_framed_report_is_isolated_and_its_links_stay_inside(visit):
    result = sample("result-interval")
    result.output = NASTY
    page = visit(f"<!doctype html><meta charset=utf-8><h1>Notebook</h1>{html.frame(result)}")
    frame = page.frame_locator("iframe")
    frame.locator("#next .quote a").click()
    assert frame.locator(":target > code").inner_text().strip() == result.findings[0].source
    assert page.evaluate("document.querySelector('iframe').contentDocument") is None
    assert page.evaluate("getComputedStyle(document.querySelector('h1')).fontSize") == "32px"

"""The report in a real Chromium."""

import shutil

import pytest

from grader.report import html
from reports import NASTY, SAMPLES, hostile, sample

pytestmark = pytest.mark.slow

PHONE = {"width": 360, "height": 640}
# The least contrast between any text and what is behind it, as WCAG 2 defines it.
CONTRAST = """() => {
  const parts = colour => colour.match(/[\\d.]+/g).map(Number);
  const linear = part => (part /= 255) <= 0.04045 ? part / 12.92 : ((part + 0.055) / 1.055) ** 2.4;
  const light = colour => {
    const [red, green, blue] = parts(colour).map(linear);
    return 0.2126 * red + 0.7152 * green + 0.0722 * blue + 0.05;
  };
  const behind = element => {
    const colour = getComputedStyle(element).backgroundColor;
    return parts(colour)[3] === 0 ? behind(element.parentElement) : colour;
  };
  const hasText = element => [...element.childNodes].some(n => n.nodeType == 3 && n.data.trim());
  return Math.min(...[...document.querySelectorAll("body *")].filter(hasText).map(element => {
    const style = getComputedStyle(element);
    const ratio = light(element.closest("svg") ? style.fill : style.color) / light(behind(element));
    return Math.max(ratio, 1 / ratio);
  }));
}"""
PAPER = "getComputedStyle(document.documentElement).backgroundColor"
OVERFLOW = "document.documentElement.scrollWidth - innerWidth"


@pytest.fixture(scope="module")
def browser():
    playwright = pytest.importorskip("playwright.sync_api")
    names = ("chromium", "chromium-browser", "google-chrome")
    path = next(filter(None, map(shutil.which, names)), None)
    if path is None:
        pytest.skip("Chromium is not installed")
    with playwright.sync_playwright() as driver:
        chromium = driver.chromium.launch(executable_path=path)
        yield chromium
        chromium.close()


@pytest.fixture
def visit(browser, tmp_path):
    """Opens a page on a phone. It must ask for nothing else, and raise no dialog or complaint."""
    page, events = browser.new_page(viewport=PHONE), []
    path = tmp_path / "report.html"
    page.on("request", lambda request: events.append(request.url))
    page.on("console", lambda message: events.append(message.text))
    page.on("dialog", lambda dialog: (events.append(dialog.message), dialog.dismiss()))

    def open_page(text):
        path.write_text(text, encoding="utf-8")
        page.goto(path.as_uri())
        return page

    yield open_page
    page.close()
    assert [event for event in events if not event.startswith("data:")] == [path.as_uri()]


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


def test_a_framed_report_is_walled_off_and_its_links_stay_inside(visit):
    result = sample("result-interval")
    result.output = NASTY
    page = visit(f"<!doctype html><meta charset=utf-8><h1>Notebook</h1>{html.frame(result)}")
    frame = page.frame_locator("iframe")
    frame.locator("#next .quote a").click()
    assert frame.locator(":target > code").inner_text().strip() == result.findings[0].source
    assert page.evaluate("document.querySelector('iframe').contentDocument") is None
    assert page.evaluate("getComputedStyle(document.querySelector('h1')).fontSize") == "32px"

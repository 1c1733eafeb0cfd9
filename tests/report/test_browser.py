import shutil

import pytest

from lineate.report.page import render_frame, render_page
from lineate.report.text import printable


@pytest.fixture(scope="module")
def browser():
    playwright = pytest.importorskip("playwright.sync_api")
    if not (chromium := shutil.which("chromium")):
        pytest.skip("Chromium is not installed")
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=chromium)


@pytest.fixture
def visit(browser, tmp_path):
    """Open HTML at a phone's width, and fail on any console message or further request."""
    page = browser.new_page(viewport={"width": 375, "height": 700}, offline=True)
    file = tmp_path / "report.html"
    events = []
    for event in ("console", "pageerror", "dialog"):
        page.on(event, lambda detail: events.append(detail))
    page.on("request", lambda request: events.append(request.url))

    def open_html(html):
        file.write_text(html, encoding="utf-8")
        page.goto(file.as_uri())
        assert events == [file.as_uri()]
        return page

    yield open_html
    page.close()


@pytest.mark.parametrize("kind", ["linear", "logistic", "softmax", "huge"])
def test_the_page_opens_offline_and_fits_a_phone(visit, request, kind):
    page = visit(render_page(*request.getfixturevalue(kind)))
    assert page.locator("svg").first.is_visible()
    assert page.evaluate("document.documentElement.scrollWidth") == 375


@pytest.mark.filterwarnings("error::UserWarning")
@pytest.mark.parametrize(
    "name", ['"></svg><script>alert(1)</script>', r"$x$ $\bad{$", "[bold]", "含糖率", "\x1b[2J\x00"]
)
def test_names_stay_text_in_the_page_and_its_plots(visit, renamed, name):
    page = visit(render_page(*renamed(name)))
    assert page.locator("script").count() == 0
    assert page.locator("h1").inner_text() == f"Softmax regression of {printable(name)}"
    assert printable(name) in page.locator("svg text").all_text_contents()
    assert printable(name) in page.locator(".legend li").all_text_contents()


def test_a_frame_keeps_its_styles_to_itself(visit, linear):
    page = visit(f"<!DOCTYPE html><meta charset=utf-8><h1>Notes</h1>{render_frame(*linear)}")
    assert "body_mass_g" in page.frame_locator("iframe").locator("h1").inner_text()
    assert page.evaluate("document.styleSheets.length") == 0

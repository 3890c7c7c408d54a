"""Reports, used in Chromium as a reader would use them."""

import math
import shutil

import polars as pl
import pytest
from helpers import crowd, scenario
from playwright.sync_api import expect, sync_playwright

from oddsmith.agents import World
from oddsmith.market import Lmsr
from oddsmith.scenarios import Market, load, read_log, replay, run

HOSTILE = ["<script>alert(1)</script>", "</script><img src=x>", '=1,"2"']
PHONE, DESKTOP = 360, 1200


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("needs chromium on the PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def visit(browser):
    """Open a saved result's report. It must raise no error, and ask for nothing but itself."""
    faults = []

    def open_report(folder, width=DESKTOP, **options):
        page = browser.new_page(viewport={"width": width, "height": 800}, **options)
        address = (folder / "report.html").as_uri()
        for event in ("pageerror", "console", "dialog"):
            page.on(event, lambda fault: faults.append(fault))
        page.on("request", lambda asked: asked.url == address or faults.append(asked.url))
        page.goto(address)
        return page

    yield open_report
    for context in browser.contexts:
        context.close()
    assert not faults


@pytest.fixture(scope="module")
def burst(tmp_path_factory):
    """Three trades in two minutes, in the middle of a month."""
    times = ["01T00:00", "16T12:00", "16T12:01", "16T12:02", "31T00:00"]
    log = pl.DataFrame(
        {"time": [f"2024-03-{time}:00Z" for time in times], "price": [0.55, 0.9, 0.2, 0.61, 0.7]}
    )
    return replay(read_log(log, outcome="yes"), Lmsr()).save(tmp_path_factory.mktemp("r") / "r")


@pytest.fixture(scope="module")
def many(tmp_path_factory):
    """Market k moves from even odds to (k + 51)%, and "yes" happens."""
    names = [*HOSTILE, *(f"question {k}" for k in range(3, 40))]
    rows = [(name, price) for k, name in enumerate(names) for price in (0.5, (k + 51) / 100)]
    log = read_log(pl.DataFrame(rows, ["market", "price"], orient="row"), outcome="yes")
    makers = [Lmsr(liquidity=100), Lmsr(liquidity=200)]
    return replay(log, makers).save(tmp_path_factory.mktemp("r") / "r")


def price_plot(page):
    figure = page.locator("figure", has=page.get_by_alt_text("Price", exact=True))
    figure.scroll_into_view_if_needed()
    return figure


def downloaded(page, link):
    with page.expect_download() as download:
        link.click()
    return pl.read_csv(download.value.path())


def test_trades_a_minute_apart_are_told_apart_by_zooming(visit, burst):
    page = visit(burst)
    figure = price_plot(page)
    layer, readout = figure.locator(".layer"), figure.locator("output")
    layer.focus()
    for _ in range(10):
        page.keyboard.press("ArrowRight")
        if "12:01:00" in readout.inner_text():
            break
    expect(readout).to_contain_text("yes (won): 20%")
    for _ in range(6):
        figure.get_by_text("Zoom in").click()
    expect(layer).to_contain_text("03-16 12:0")
    box, seen = layer.bounding_box(), set()
    for k in range(60):
        page.mouse.move(box["x"] + box["width"] * k / 60, box["y"] + box["height"] / 2)
        seen.add(readout.locator("span").first.inner_text())
    assert seen == {f"yes (won): {price}%" for price in (55, 90, 20, 61)}
    figure.get_by_text("Reset").click()
    expect(layer).to_have_text("")


def test_a_drag_zooms_and_a_tap_gives_the_price(visit, burst):
    page = visit(burst, PHONE, has_touch=True)
    figure = price_plot(page)
    box = figure.locator(".layer").bounding_box()
    middle = box["y"] + box["height"] / 2
    page.touchscreen.tap(box["x"] + 0.8 * box["width"], middle)
    expect(figure.locator("output")).to_contain_text("yes (won): 61%")
    page.mouse.move(box["x"] + 0.4 * box["width"], middle)
    page.mouse.down()
    page.mouse.move(box["x"] + 0.7 * box["width"], middle)
    page.mouse.up()
    expect(figure.locator(".layer")).to_contain_text("2024-03-1")


def test_a_page_without_scripts_has_its_plots_and_their_data(visit, burst):
    page = visit(burst, java_script_enabled=False)
    table = downloaded(page, price_plot(page).get_by_text("CSV"))
    prices = table.filter(series="yes (won)")[:, -1].to_list()
    assert prices[:5] == pytest.approx([0.55, 0.9, 0.2, 0.61, 0.7])


def test_every_market_can_be_found_sorted_opened_and_saved(visit, many):
    page = visit(many)
    rows = page.locator("#markets tbody tr:visible")
    expect(rows).to_have_count(40)
    expect(rows.first).to_contain_text("question 39")
    page.locator("#markets th button").last.click()
    page.locator("#markets th button").last.click()
    assert [rows.nth(k).locator("button").inner_text() for k in range(3)] == HOSTILE
    page.get_by_label("Find by name").fill("ION 29")
    rows.locator("button").click()
    page.locator(".path .layer").click(position={"x": 460, "y": 100})
    expect(page.locator(".path output")).to_contain_text("yes, lmsr liquidity=200: 80%")
    table = downloaded(page, page.locator("a[download='every-market.csv']"))
    assert table[0, -1] == pytest.approx(-200 * math.log(0.9 / 0.5), abs=0.005)
    assert table["name"][-3] == "'" + HOSTILE[2]


@pytest.mark.parametrize("kind", ["hostile", "thin-book", "many"])
def test_a_page_fits_a_phone_and_breaks_no_number(visit, kind, many, tmp_path):
    if kind == "hostile":
        groups, market = [crowd(name=name) for name in HOSTILE], Market(outcomes=HOSTILE)
        described = scenario(*groups, description="W" * 80, market=market, world=World())
    folder = many
    if kind != "many":
        folder = run(described if kind == "hostile" else load(kind)).save(tmp_path / "r")
    page = visit(folder, PHONE)
    for button in page.get_by_text("Zoom in").filter(visible=True).all():
        button.click()
    assert page.evaluate("document.documentElement.scrollWidth") <= PHONE
    assert page.evaluate("[...document.images].every(image => image.naturalWidth > 0)")
    broken = """[...document.querySelectorAll("td + td, .tiles b")].filter(cell => {
        const range = new Range();
        range.selectNodeContents(cell);
        return /^[-+]?[\\d,.]+%?( ± [\\d,.]+)?$/.test(cell.textContent) && range.getClientRects().length > 1;
    }).map(cell => cell.textContent)"""
    assert page.evaluate(broken) == []

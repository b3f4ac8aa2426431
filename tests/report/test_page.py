"""The report in a real browser."""

import shutil
from contextlib import contextmanager
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect, sync_playwright

from graysift.report.region_names import readable
from tests.report.conftest import GROUPS
from tests.studies import edit_config, read, run_here, table_study

A4_WIDTH = 680  # px: 210 mm less the page's margins
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("chromium is not installed")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=QUIET)


@contextmanager
def opened(browser, results, width=1280):
    """The page. It must log nothing, and ask for nothing but itself."""
    address = (results / "report.html").as_uri()
    page = browser.new_page(viewport={"width": width, "height": 800}, offline=True)
    trouble = []
    page.on("console", lambda message: trouble.append(message.text))
    page.on("pageerror", lambda error: trouble.append(error.message))
    page.on("request", lambda request: request.url == address or trouble.append(request.url))
    page.goto(address)
    yield page
    page.close()
    assert trouble == []


def ranked(page):
    buttons = page.locator("#comparison-1 .ranking tbody tr:visible .region")
    return buttons.evaluate_all("all => all.map((button) => button.value)")


def overflowing(page, selector):
    """The text of each element that is wider than its box, or reaches past the page."""
    return page.locator(selector).evaluate_all(
        """all => all.filter((each) => each.checkVisibility())
            .filter((each) => each.scrollWidth > each.clientWidth + 1
                || each.getBoundingClientRect().right > innerWidth + 1)
            .map((each) => each.textContent.slice(0, 60))"""
    )


def test_sorting_and_searching(browser, demo_run):
    regions = read(demo_run / "results/rankings/high_vs_low/regions.tsv").set_index("region")
    with opened(browser, demo_run / "results") as page:
        assert ranked(page) == list(regions.index)
        heading = page.locator("#comparison-1 .ranking th", has_text="Statistic")
        heading.click()
        assert regions["statistic"][ranked(page)].is_monotonic_decreasing
        box = page.locator("#comparison-1 .tall").first
        box.evaluate("box => box.scrollTop = 900")
        heading.click()
        assert regions["statistic"][ranked(page)].is_monotonic_increasing
        assert box.evaluate("box => box.scrollTop") == 0

        search = page.locator("#comparison-1 input").first
        search.fill("HIPPO _l")
        assert set(ranked(page)) == {"aal.Hippocampus_L", "aal.ParaHippocampal_L"}
        search.fill("left hippocampus")
        assert ranked(page) == ["aal.Hippocampus_L"]
        search.fill("cerebellum")
        assert len(ranked(page)) == 26
        search.fill("")
        assert len(ranked(page)) == len(regions)


def test_opening_a_region_draws_its_people(browser, demo_run):
    results = demo_run / "results"
    best = read(results / "rankings/high_vs_low/regions.tsv")
    outliers = read(results / "rankings/high_vs_low/outliers.tsv")
    with opened(browser, results) as page:
        page.locator("#comparison-1 .ranking tbody tr").nth(1).click()
        expect(page.locator("dialog h2")).to_have_text(readable(best["region"][1]))
        page.keyboard.press("ArrowLeft")
        expect(page.locator("dialog h2")).to_have_text(readable(best["region"][0]))
        panels = page.locator("dialog .panels figure")
        expect(panels).to_have_count(3)
        expect(panels.nth(0).locator("circle")).to_have_count(int(best["n"][0]))
        # Heights are a straight function of the values, whatever the unit.
        heights = (
            panels.nth(0).locator("circle").evaluate_all("a => a.map((c) => c.cy.baseVal.value)")
        )
        groups = read(results / "groups/memory/assignments.tsv").query("group != 'middle'")
        values = read(results / "volumes/normalised.tsv").merge(groups)[best["region"][0]]
        assert np.corrcoef(np.sort(heights), np.sort(values)[::-1])[0, 1] < -0.9999
        of_region = outliers[outliers["region"] == best["region"][0]]
        of_region = of_region[of_region["method"] != "modified_lsoss"]  # It shares LSOSS's box.
        expect(panels.nth(1).locator("circle")).to_have_count(len(of_region))
        expect(page.locator("dialog")).to_contain_text("by construction")
        page.keyboard.press("Escape")
        expect(page.locator("dialog")).to_be_hidden()


def test_next_walks_down_a_top_table_over_a_page_that_stays_put(browser, four_groups):
    top = read(four_groups / "results/rankings/stages/top_regions.tsv")
    with opened(browser, four_groups / "results") as page:
        page.locator(".top tbody tr").nth(9).locator(".region").nth(2).click()
        page.get_by_text("Next →").click()
        expect(page.locator("dialog h2")).to_have_text(readable(top.iloc[10, 3]))
        before = page.evaluate("scrollY")
        page.mouse.move(5, 5)
        page.mouse.wheel(0, 500)
        page.wait_for_timeout(200)
        assert page.evaluate("scrollY") == before


def test_after_back_the_search_box_and_the_table_agree(browser, four_groups):
    with opened(browser, four_groups / "results") as page:
        page.locator("#comparison-1 input").first.fill("entorhinal")
        page.goto("about:blank")
        page.go_back()
        typed = page.locator("#comparison-1 input").first.input_value()
        assert len(ranked(page)) == (2 if typed else 34)


def test_printing_keeps_every_match_and_every_column(browser, demo_run, four_groups):
    with opened(browser, demo_run / "results", width=A4_WIDTH) as page:
        page.locator("#comparison-1 input").first.fill("cerebellum")
        matches = ranked(page)
        page.emulate_media(media="print")
        assert ranked(page) == matches
        assert overflowing(page, "html, .scroll") == []
    with opened(browser, four_groups / "results", width=A4_WIDTH) as page:
        page.locator("details").evaluate_all("all => all.forEach((each) => each.open = true)")
        page.emulate_media(media="print")
        assert len(ranked(page)) == 30
        assert overflowing(page, "html, .scroll, td") == []
        # Chromium repeats a table's headings on each sheet, unless they stick or are buttons.
        expect(page.locator(".ranking th button").first).to_have_css("display", "contents")
        expect(page.locator("#answers .line").last).to_be_visible()
        expect(page.locator(".ranking th").first).to_have_css("position", "static")


def test_an_open_region_is_what_is_printed(browser, four_groups):
    with opened(browser, four_groups / "results") as page:
        page.locator("#answers .region").first.click()
        page.emulate_media(media="print")
        page.set_viewport_size({"width": A4_WIDTH, "height": 800})
        expect(page.locator("dialog svg").first).to_be_visible()
        expect(page.locator("main")).to_be_hidden()
        assert overflowing(page, "dialog, dialog figure") == []


def test_a_phone_shows_long_names_and_four_groups(browser, four_groups):
    with opened(browser, four_groups / "results", width=390) as page:
        assert overflowing(page, "html, .line, .sure, .legend, .heat, .heat .names div") == []
        expect(page.locator("#comparison-1 .legend").last).to_contain_text(f"{GROUPS[3]} (102)")
        assert page.locator(".top").first.bounding_box()["width"] < 800
        page.locator("#answers .region").first.click()
        assert overflowing(page, "dialog") == []
        boxes = page.locator("dialog svg").evaluate_all(
            """all => all.map((svg) => [...svg.querySelectorAll("text")]
                .map((text) => text.getBoundingClientRect()).map((box) => box.toJSON()))"""
        )
        for labels in boxes:
            assert min(box["height"] for box in labels) >= 10
            for a, b in combinations(labels, 2):
                across = min(a["right"], b["right"]) - max(a["left"], b["left"])
                down = min(a["bottom"], b["bottom"]) - max(a["top"], b["top"])
                assert across <= 0 or down <= 2


def test_the_reason_for_a_failure_wraps(browser, tmp_path):
    table = "a_long_name_" * 9 + ".tsv"
    settings = {"measures": {"tables": [table]}, "report": {"identifiers": True}}
    config = table_study(tmp_path, on_failed_checks="exclude", comparisons={}, **settings)
    read(tmp_path / "measures.tsv").iloc[1:].to_csv(tmp_path / table, sep="\t", index=False)
    run_here(config)
    with opened(browser, tmp_path / "results", width=390) as page:
        expect(page.locator(".reason")).to_contain_text(table)
        assert overflowing(page, "html, #checks .tall") == []


def test_users_names_stay_text(browser, tmp_path):
    names = ["</script><i id=injected>", "__proto__", '{{ 7 * 7 }} & "a, b"']
    config = table_study(tmp_path, regions=names, report={"title": "</title><i id=injected>"})
    participants = pd.read_csv(tmp_path / "participants.tsv", sep="\t")
    participants["dx"] = participants["dx"].replace("patient", "<i id=injected>")
    participants.to_csv(tmp_path / "participants.tsv", sep="\t", index=False)
    directions = {"<i id=injected>": "down"}
    edit_config(config, lambda study: study["comparisons"]["atrophy"].update(directions=directions))
    run_here(config)
    with opened(browser, tmp_path / "results") as page:
        assert page.title() == "</title><i id=injected>"
        assert sorted(ranked(page)) == sorted(names)
        for name in names:
            page.locator(".ranking .region", has_text=name).click()
            expect(page.locator("dialog h2")).to_have_text(name)
            assert page.locator("#injected").count() == 0
            page.locator("#close").click()

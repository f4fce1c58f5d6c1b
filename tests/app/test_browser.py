import csv
import shutil

import pytest
from playwright.sync_api import Error, expect, sync_playwright
from tiny import make_rows, make_text, write_csv

MARKUP = '<img src=x onerror="window.attacked=1"><script>window.attacked=1</script> [link](x) ${window.attacked=1}'
expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        try:
            chromium = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        except Error as error:
            pytest.fail(f"Install Chromium, or run: .venv/bin/playwright install --with-deps chromium\n{error}")
        yield chromium
        chromium.close()


@pytest.fixture
def page(browser, site):
    """Whatever a test does, the page asks nothing of another host, and runs and stores none of the user's text."""
    page, elsewhere = browser.new_page(), []
    page.route(
        lambda url: not url.startswith(site.url), lambda route: (elsewhere.append(route.request.url), route.abort())
    )
    page.goto(site.url)
    expect(page.get_by_text("The verdict will appear here")).to_be_visible()
    yield page
    assert not elsewhere
    assert page.evaluate("window.attacked") is None
    assert "tapestry" not in page.evaluate("JSON.stringify([localStorage, sessionStorage])")
    page.close()


def check(page, text):
    page.get_by_role("textbox", name="Text", exact=True).fill(text)
    page.get_by_role("button", name="Check", exact=True).click()


def downloaded(page, name):
    with page.expect_download() as download:
        page.get_by_role("link", name=name).click()
    return download.value.path().read_text(encoding="utf-8-sig")


def test_by_keyboard_a_text_gets_its_verdict_probabilities_experts_and_report(page, detector):
    expected = detector.detect(text := f"{make_text('generated', 80)} {MARKUP} {make_text('generated', 80, seed=1)}")
    page.get_by_role("textbox", name="Text", exact=True).fill(text)
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    expect(page.locator("#verdict")).to_contain_text("Flagged as written by a model")
    expect(page.locator("#probabilities .number")).to_have_text([f"{p:.0%}" for p in expected.probabilities.values()])
    expect(page.locator("#experts th")).to_have_text(list(expected.experts))
    expect(page.locator("#passages .passage")).to_have_text([f"generated{text}"])
    report = downloaded(page, "Download the report")
    assert ("&lt;script&gt;" in report, "<script" in report) == (True, False)

    page.get_by_role("radio", name="5%", exact=True).press("Space")
    expect(page.locator("#verdict")).to_contain_text("about 5% of human texts")


def test_no_verdict_and_too_much_text_say_why(page):
    check(page, "ok see you at 6")
    expect(page.locator("#verdict")).to_contain_text("No verdict: it has fewer than 25 words")
    expect(page.locator("#probabilities")).to_have_count(0)
    check(page, "word " * 20_001)
    expect(page.get_by_role("alert")).to_contain_text("the limit is 100,000")


def test_a_dropped_file_shows_its_passages_and_is_deleted(page, site, detector, tmp_path):
    parts = [make_text(label, 20, seed=n) for label in ("human", "generated") for n in range(6)]
    (tmp_path / "essay.txt").write_text(text := " ".join(parts))
    page.locator("input[type=file]").first.set_input_files(tmp_path / "essay.txt")
    labels = [span.label for span in detector.detect(text).spans]
    assert len(labels) > 1
    expect(page.locator("#passages .tag")).to_have_text(labels)
    expect(page.get_by_role("textbox", name="Text", exact=True)).to_have_value(text)
    assert not list(site.uploads.rglob("essay.txt"))


def test_a_table_gives_a_sortable_result_and_a_download(page, detector, tmp_path):
    rows = [{"body": row["text"]} for row in make_rows(1)] + [{"body": MARKUP}]
    page.get_by_role("tab", name="Many texts").click()
    page.get_by_role("tabpanel").locator("input[type=file]").set_input_files(write_csv(tmp_path / "rows.csv", rows))
    expect(page.get_by_role("tabpanel").locator(".file-preview")).to_contain_text("rows")
    page.get_by_role("button", name="Check all").click()
    expect(page.get_by_role("alert")).to_contain_text("rows.csv has no column 'text'")
    page.get_by_role("textbox", name="Column of texts").fill("body")
    page.get_by_role("button", name="Check all").click()
    expect(page.locator("#summary")).to_contain_text("Texts checked: 5")
    verdicts = [own.label or own.status.replace("_", " ") for own in detector.detect(row["body"] for row in rows)]
    column = page.locator("#verdicts [role=gridcell][data-col='0']")
    expect(column).to_have_text(verdicts)
    expect(page.get_by_role("gridcell").last).to_have_text(MARKUP)
    header = page.get_by_role("columnheader", name="Verdict")
    header.hover()
    header.locator(".cell-menu-button").click()
    page.get_by_role("menuitem", name="Sort ascending").click()
    expect(column).to_have_text(sorted(verdicts))
    saved = list(csv.DictReader(downloaded(page, "Download the table").splitlines()))
    assert [(row["body"], row["label"] or row["status"].replace("_", " ")) for row in saved] == [
        (row["body"], verdict) for row, verdict in zip(rows, verdicts, strict=True)
    ]


def test_on_a_phone_the_examples_and_the_cards_figures_fit(page):
    page.set_viewport_size({"width": 360, "height": 740})
    page.emulate_media(color_scheme="dark")
    page.get_by_role("button", name="Mixed").click()
    expect(page.locator("#passages")).to_contain_text("Montmorency")
    expect(page.locator("#passages")).to_contain_text("Urban gardens")
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    page.get_by_role("tab", name="Accuracy").click()
    expect(page.locator("#accuracy")).to_have_text("Limits Tiny. Results An mAP of 12.3.", use_inner_text=True)

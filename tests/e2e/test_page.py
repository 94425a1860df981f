import pytest
from browser import chromium, opened
from harness import kernel
from reports import NAME, varied_report

pytestmark = pytest.mark.full


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture(scope="module")
def sweep(module_project):
    return varied_report(module_project)


@pytest.fixture
def page(browser, sweep, tmp_path):
    """Of the file alone, without its folder."""
    (tmp_path / "report.html").write_bytes((sweep.folder / "report.html").read_bytes())
    with opened(browser, (tmp_path / "report.html").as_uri(), offline=True) as page:
        yield page


def column(page, section, number=1):
    return page.locator(f"#{section} tbody td:nth-child({number})").all_inner_texts()


def test_it_opens_on_the_verdict_and_the_failures(page):
    assert page.inner_text("h1") == "✗ 2 new failures and 1 regression"
    assert page.locator("main h2").all_inner_texts() == [
        *("Failures", "Regressions", "Code objects", "Ratios", "Tuning", "Changes"),
        *("Results", "Resources", "Timeline", "Environment"),
    ]
    assert (column(page, "failures"), column(page, "regressions")) == (["wrong", NAME], ["slowed"])
    assert page.locator("#failures").bounding_box()["y"] < 400


def test_a_plot_has_each_round_and_a_verdict_has_a_sign(page, sweep):
    [raced] = [row for row in sweep.report["comparisons"] if row["kernel"] == "raced"]
    row = page.locator("#ratios tr", has_text="raced")
    assert (row.locator("circle").count(), row.locator(".interval").count()) == (len(raced["rounds"]), 1)
    assert row.locator(".badge").inner_text() == "▼ faster"


def test_cells_of_one_object_share_a_number_and_a_colour(browser, project):
    scenarios = {"a": {"n": 1}, "b": {"n": 2}}
    sweep = project.sweep(kernel(), kernel("twice@O0", flags=["-O0"]), scenarios=scenarios, until="compile")
    with opened(browser, (sweep.folder / "report.html").as_uri()) as page:
        cells = page.locator(".grid button")
        assert page.inner_text("h1") == "✓ All 4 results are ok, 4 without a reference"
        assert cells.all_inner_texts() == ["#1", "#1", "#2", "#2"]
        a, b, c, d = cells.evaluate_all("cells => cells.map((cell) => getComputedStyle(cell).backgroundColor)")
        assert a == b != c == d
        cells.first.focus()
        for key in ("ArrowRight", "ArrowDown", "Enter"):
            page.keyboard.press(key)
        assert page.inner_text("dialog h2") == "twice@O0 / b / default"
        page.keyboard.press("Escape")
        assert cells.last.evaluate("cell => cell === document.activeElement")


def test_search_filter_and_sort(page):
    page.keyboard.type("/RACED short")
    assert column(page, "results") == ["raced"]
    page.get_by_label("Search").fill("")
    page.get_by_label("Status", exact=True).select_option("not ok")
    assert column(page, "results") == ["wrong", NAME]
    heading = page.locator("#results th", has_text="kernel").get_by_role("button")
    heading.press("Enter")
    assert column(page, "results") == [NAME, "wrong"]
    heading.press("Enter")
    assert column(page, "results") == ["wrong", NAME]


def test_a_result_opens_with_its_log_and_evidence_as_text(page):
    page.locator("#failures").get_by_role("button", name=NAME).click()
    assert '<b id="planted">' in page.locator("dialog pre").first.inner_text()
    assert page.locator("#planted, img").count() == 0
    page.keyboard.press("Escape")
    page.locator("#regressions").get_by_role("button", name="slowed").click()
    assert "2,000 elements against the oracle" in page.inner_text("dialog")
    assert page.locator("dialog a").first.get_attribute("href").startswith("./evidence/heats/")
    page.keyboard.press("Escape")
    page.locator("#tuning").get_by_role("button", name="twice").click()
    assert "STEPS=4" in page.inner_text("dialog")
    assert (page.inner_text("dialog figcaption"), page.locator("dialog figure .best").count()) == ("STEPS", 1)


def test_it_follows_the_systems_theme_until_it_is_told(page):
    def background():
        return page.evaluate("getComputedStyle(document.body).backgroundColor")

    light = background()
    page.emulate_media(color_scheme="dark")
    assert background() != light
    page.get_by_role("button", name="theme").click()
    assert background() == light


def test_a_merge_shows_its_disagreements(browser, module_project, sweep):
    module_project.ksweep("merge", "old", "out", "--out", "merged")
    with opened(browser, (module_project.folder / "merged/report.html").as_uri()) as page:
        assert "it is both ok and wrong_output" in page.inner_text("#disagreements")
        page.locator("#disagreements").get_by_role("button", name="wrong").first.click()
        assert "wrong_output" in page.inner_text("dialog")


def test_the_fleets_page_follows_a_sweep_and_leads_to_its_report(browser, project, fleet):
    project.describe(kernel())
    with opened(browser, fleet.serve_http()) as page:
        page.get_by_text("No worker has joined").wait_for()
        fleet.submit()
        page.locator("#sweeps").get_by_text("0 of 1").wait_for()
        fleet.join("a")
        page.locator("#sweeps").get_by_text("finished").wait_for()
        assert column(page, "workers") == ["a"]
        page.get_by_role("link", name="html").click()
        page.get_by_text("The result is ok").wait_for()

"""report.html in headless Chromium."""

import contextlib
import math
import shutil

import edited_reports as edited
import pytest
from playwright.sync_api import expect, sync_playwright

BROWSER = shutil.which("chromium") or shutil.which("google-chrome")
pytestmark = pytest.mark.skipif(BROWSER is None, reason="neither Chromium nor Chrome is installed")

ROWS = "tr[data-result]"
MARKUP = '</script><!--<img src=x onerror="document.title=1"> \' \\ &amp;'


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=BROWSER)


@pytest.fixture
def show(browser, cpu):
    """Opens a report, or the last run's. The page must log nothing, and request only itself."""
    troubles = []
    with contextlib.ExitStack() as pages:

        def open_page(report=None, **settings):
            folder = edited.render(cpu, report) if report else cpu.folder / "ulpfuzz-out"
            address = (folder / "report.html").as_uri()
            page = pages.enter_context(browser.new_context(offline=True, **settings)).new_page()
            page.on("console", lambda message: troubles.append(message.text))
            page.on("pageerror", troubles.append)
            page.on("request", lambda sent: sent.url == address or troubles.append(sent.url))
            page.goto(address)
            return page

        yield open_page
    assert troubles == []


def column(page, number):
    return page.locator(f"{ROWS}:not([hidden]) > td:nth-child({number})").all_text_contents()


def plot(page, name):
    return page.locator(f"[data-plot={name}]")


def hints(marks):
    return marks.locator("title").all_text_contents()


def numbers(marks, attribute):
    return marks.evaluate_all(f"marks => marks.map(mark => +mark.getAttribute('{attribute}'))")


def corners(line):
    return [tuple(map(float, pair.split(","))) for pair in line.get_attribute("points").split()]


def open_every_row(page):
    page.locator(f"{ROWS}:not(.open)").evaluate_all("rows => rows.forEach(row => row.click())")


def test_a_real_run_is_plotted_and_its_copied_command_replays(show, cpu):
    targets = "cumsum/f16_accumulator cumsum/wave exp/vector"
    cpu(f"run {targets} --plugin builtin --plugin specimens --dtype f16 --cases 12 --seed 1", 1)
    page = show(permissions=["clipboard-read"])
    assert column(page, 3) == ["fail", "pass", "pass"]
    faulty = next(one for one in cpu.report()["results"] if one["verdict"] == "fail")["profile"]
    for name in ("length", "input"):
        used = [float(point["budget_used"]) for point in faulty[f"by_{name}"]]
        assert plot(page, name).locator(".dot").count() == len(used)
        assert plot(page, name).locator(".over").count() == sum(share > 1 for share in used) > 0
    assert plot(page, "time").locator(".axis-title").last.text_content() == "CPU time"
    assert "GPU time" not in page.locator("main").text_content()
    open_every_row(page)
    assert plot(page, "length").locator(".axis-title").all_text_contents()[::2] == [
        "length: terms behind the element",
        "length: terms behind the element",
        "length: elements of the output",
    ]

    button = page.locator(".finding button").first
    button.click()
    expect(button).to_have_text("Copied")
    command = page.evaluate("navigator.clipboard.readText()")
    assert command in [finding["replay"] for finding in cpu.report()["findings"]]
    assert "FAILED: 1 finding" in cpu.shell(command, 1)


def test_a_results_plots_have_their_marks_in_the_right_places(show):
    page = show(edited.gate())
    assert column(page, 5) == ["4.0×", "4.0×"]  # noqa: RUF001

    histogram = plot(page, "histogram")
    bars = histogram.locator(".bar")
    assert hints(bars) == ["exact: 10", "up to 1/2 ULP: 1,000", "up to 1 ULP: 100"]
    assert histogram.locator(".label").text_content() == "max 2.5 ULP"
    half, one = numbers(bars, "x")[1:]
    assert 2 < (numbers(histogram.locator(".marker"), "x1")[0] - one) / (one - half) < 3

    # 0.5, 2 and 2 units are used where 4, 8 and 16 are allowed.
    dots = plot(page, "length").locator(".dot")
    curve = corners(plot(page, "length").locator(".limit"))
    heights = numbers(dots, "cy")
    binade = (heights[0] - heights[1]) / 2
    assert numbers(dots, "cx") == [x for x, _ in curve]
    assert [(dot - y) / binade for dot, (_, y) in zip(heights, curve, strict=True)] == (
        pytest.approx([3, 2, 3])
    )
    assert plot(page, "length").locator(".allowance").count() == 0

    inputs = plot(page, "input")
    negative, tiny, two = numbers(inputs.locator(".dot"), "cx")
    zero = numbers(inputs.locator("text[text-anchor=middle]").get_by_text("0", exact=True), "x")
    assert negative < zero[0] < tiny < two
    allowed = numbers(inputs.locator(".allowance"), "y1")
    assert len(allowed) == 3
    assert max(allowed) < min(numbers(inputs.locator(".dot"), "cy"))

    # Sizes are 16 apart. The target moves 16 GB/s, of a peak of 3,000.
    time = plot(page, "time")
    *_, (_, before), (x, last) = corners(time.locator(".trace"))
    limit = corners(time.locator(".limit"))[-1]
    assert limit == pytest.approx((x, last + (before - last) * math.log(3000 / 16, 16)))
    assert "peak, 3 TB/s" in time.text_content()

    rivals = plot(page, "rivals")
    assert hints(rivals.locator(".chosen")) == ["sum/a: 16 GB/s, error 2.5"]
    assert hints(rivals.locator(".dot:not(.chosen)")) == ["sum/b: 4.44 GB/s, error 9"]
    assert "No output was mapped" in page.locator(".panel [data-plot=map]").text_content()

    wrapped = page.locator(".finding [data-plot=map]")
    assert wrapped.locator(".label").all_text_contents() == ["2^31", "2^32"]
    starts = numbers(wrapped.locator(".bar.over"), "x")
    assert len(starts) == 32
    assert starts[0] == pytest.approx(numbers(wrapped.locator(".marker"), "x1")[1], abs=1)

    assert hints(plot(page, "error-change").locator(".dot")) == [
        "sum/b f32: from 1 to 1",
        "sum/a f32: from 1 to 30",
    ]
    assert hints(plot(page, "time-change").locator(".over")) == [
        f"sum/a on {edited.LINE}: from 1 ms to 4 ms"
    ]

    # The steps of sum/b allow its longest element more than the curve.
    open_every_row(page)
    stepped = plot(page, "length").last
    (allowed,) = numbers(stepped.locator(".allowance"), "y1")
    assert allowed < numbers(stepped.locator(".dot"), "cy")[2]
    assert numbers(stepped.locator(".dot"), "cy")[2] < corners(stepped.locator(".limit"))[2][1]


def test_benchmarks_are_plotted_beside_the_copy_rate(show, cpu):
    cases = "--case 'softmax f32 4x64' --case 'softmax f32 16x256'"
    cpu(f"bench softmax/wave softmax/tuned {cases} --sample-time 1ms", 0)
    page = show()
    assert plot(page, "time").locator(".dot").count() == 2
    assert "host copy" in plot(page, "time").text_content()
    assert plot(page, "rivals").locator(".dot").count() == 2
    assert "Benchmarks of softmax f32 16x256" in plot(page, "rivals").text_content()
    assert "No element's error was sampled" in plot(page, "histogram").text_content()
    assert all(headroom.startswith("≥") for headroom in column(page, 5))


def test_500_results_are_sorted_filtered_and_drawn_on_demand(show):
    results = [edited.passing_result(f"sum/n{i:03}", 1 + i * 7 % 500) for i in range(500)]
    results[3] |= {"verdict": "fail", "max_ulp": "inf", "dtype": "f16"}
    results[4] |= {"verdict": "skipped", "cases": 0}
    page = show(edited.on_a_gpu(results))
    assert column(page, 1)[:3] == ["sum/n003", "sum/n004", "sum/n000"]
    assert page.locator("figure").count() == 6

    heading = page.locator("th", has_text="Max ULP")
    heading.click()
    *ulps, none = column(page, 4)
    assert (len(ulps), ulps[0], none) == (499, "inf", "-")
    assert ulps == sorted(ulps, key=float, reverse=True)
    heading.click()
    assert column(page, 4) == [*reversed(ulps), none]
    assert page.locator("tr.open + tr.details").count() == 1

    search = page.locator(".filters input")
    search.fill("F32 n49")
    assert sorted(column(page, 1)) == [f"sum/n{i}" for i in range(490, 500)]
    assert page.locator("figure:visible").count() == 0
    page.locator(ROWS, has_text="sum/n499").click()
    assert page.locator("[data-plot=histogram]:visible .label").text_content() == "max 494 ULP"
    search.fill("")
    for choice, value, target in [("dtype", "f16", "sum/n003"), ("verdict", "skipped", "sum/n004")]:
        page.locator(f"select[aria-label={choice}]").select_option(value)
        assert column(page, 1) == [target]
        page.locator(f"select[aria-label={choice}]").select_option("")


def test_markup_stays_text_and_a_phone_needs_no_sideways_scrolling(show):
    report = edited.with_every_text(edited.gate(), MARKUP + "w" * 200)
    page = show(report, viewport={"width": 375, "height": 700}, permissions=["clipboard-read"])
    open_every_row(page)
    page.locator("details").evaluate_all("all => all.forEach(one => one.open = true)")
    assert page.locator("figure svg").count() == 13
    assert (page.locator("img").count(), page.locator("script").count()) == (0, 2)
    assert page.locator(".finding .evidence").text_content() == report["findings"][0]["evidence"]
    assert MARKUP in hints(plot(page, "error-change"))[0]
    assert page.evaluate("document.documentElement.scrollWidth") == 375
    assert page.locator(".panel").first.bounding_box()["width"] < 375

    page.evaluate("Object.defineProperty(navigator, 'clipboard', {configurable: true})")
    page.locator(".notice.fail button").click()
    expect(page.locator(".notice.fail button")).to_have_text("Copied")
    page.evaluate("delete navigator.clipboard")
    assert page.evaluate("navigator.clipboard.readText()") == report["notices"][1]["replay"]

    def brightness(scheme):
        page.emulate_media(color_scheme=scheme)
        return page.evaluate(
            "['color', 'backgroundColor'].map("
            "key => +getComputedStyle(document.body)[key].match(/\\d+/)[0])"
        )

    ink, paper = brightness("light")
    assert ink < 60 < 200 < paper
    ink, paper = brightness("dark")
    assert paper < 60 < 200 < ink


def test_the_policy_admits_no_script_but_the_pages_own(browser, cpu):
    path = edited.render(cpu, edited.gate()) / "report.html"
    path.write_text(path.read_text() + "<script>document.title = 'ran'</script>")
    with browser.new_context(offline=True) as context:
        page = context.new_page()
        page.goto(path.as_uri())
        assert page.title().startswith("ulpfuzz: FAILED")
        assert page.locator("figure").count() > 0


def test_all_but_the_plots_can_be_read_without_javascript(show):
    report = edited.gate()
    page = show(report, java_script_enabled=False)
    assert page.locator("figure, button").count() == 0
    text = page.locator("body").inner_text()
    finding = report["findings"][0]
    in_order = [
        "FAILED: 1 finding and 1 regression",
        *("its error grew", report["notices"][1]["replay"], "no longer fires"),
        *("index_overflow", finding["evidence"], finding["replay"], "0x1.f0dbbp+4"),
        *("from 1 to 30 units", "new finding", "from 1 ms to 4 ms", "slack from 4 to 16"),
        "fixed finding",
        *("Headroom", "sum/b"),
        *("one shard of 4", "3 skipped: does not fit in memory", "1 line of --cases-from"),
        *("4 large cases only probed", "5 cases with an unfenced", "6 elements outside the sample"),
        *("7 elements excused", "8 weak elements", "mine.cu: 0123abcd"),
    ]
    for words in in_order:
        assert words in text
        text = text[text.index(words) :]
    page.locator(".gap summary", has_text="--cases-from").click()
    assert "calls.txt:7\t1\tno such op" in page.locator("#untested").inner_text()

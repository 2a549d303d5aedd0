"""Takes the README's picture of a report.html, in headless Chromium.

    .venv/bin/python tools/screenshot.py ulpfuzz-out/report.html docs/report.png --filter softmax

It shows the page from its top to the end of the results, with one finding and one result open.
"""

import argparse
import shutil
from pathlib import Path

from playwright.sync_api import Page, sync_playwright


def arrange(page: Page, words: str) -> None:
    for _ in range(page.locator(".finding[open]").count() - 1):
        page.locator(".finding[open] > summary").last.click()
    if words:
        for row in page.locator("tr.open").all():
            row.click()
        page.get_by_label("Filter").fill(words)
        page.locator("tr[data-result]:visible").first.click()
        page.evaluate("document.activeElement.blur()")
    page.mouse.move(0, 0)
    page.evaluate("scrollTo(0, 0)")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("page", type=Path)
    parser.add_argument("picture", type=Path)
    parser.add_argument("--filter", default="", help="shows these results, and opens the first")
    parser.add_argument("--dark", action="store_true")
    parser.add_argument("--width", type=int, default=1280)
    parser.add_argument("--height", type=int, default=2000, help="at most")
    options = parser.parse_args()
    with sync_playwright() as playwright:
        program = shutil.which("chromium") or shutil.which("google-chrome")
        browser = playwright.chromium.launch(executable_path=program)
        page = browser.new_page(
            viewport={"width": options.width, "height": 900},
            color_scheme="dark" if options.dark else "light",
        )
        page.goto(options.page.resolve().as_uri())
        arrange(page, options.filter)
        end = page.locator("#untested").evaluate("section => section.offsetTop")
        page.screenshot(
            path=options.picture,
            full_page=True,
            clip={"x": 0, "y": 0, "width": options.width, "height": min(end, options.height)},
        )


if __name__ == "__main__":
    main()

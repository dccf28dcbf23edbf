"""Headless Chromium, and pages that keep what their console says."""

from tests.support.needs import program

FLAGS = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-gpu",
    "--disable-quic",
    "--disable-sync",
    "--no-first-run",
]


def launch(playwright):
    return playwright.chromium.launch(executable_path=program("chromium"), args=FLAGS)


def open_page(browser, url, before="", **options):
    """`before` is a script that runs ahead of the page's. Closing the page closes its context."""
    page = browser.new_page(**options)
    page.set_default_timeout(20_000)
    page.complaints, page.requested = [], []
    page.on("console", lambda message: page.complaints.append(message.text))
    page.on("pageerror", lambda error: page.complaints.append(str(error)))
    page.on("request", lambda request: page.requested.append(request.url))
    page.add_init_script(before)
    page.goto(url)
    return page

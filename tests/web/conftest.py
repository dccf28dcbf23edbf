from contextlib import closing

import pytest
from playwright.sync_api import sync_playwright

from tests.support.browser import launch


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright, closing(launch(playwright)) as chromium:
        yield chromium

"""Headless Chromium, from PATH."""

import shutil
from contextlib import contextmanager

from playwright.sync_api import sync_playwright

DESKTOP = {"viewport": {"width": 1440, "height": 860}}
PHONE = {"viewport": {"width": 390, "height": 844}, "device_scale_factor": 2, "is_mobile": True, "has_touch": True}


@contextmanager
def chromium():
    executable = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    assert executable, "this needs Chromium on PATH"
    with sync_playwright() as playwright:
        # Playwright itself turns off the background networking, updates and sync.
        yield playwright.chromium.launch(executable_path=executable, args=["--disable-gpu", "--disable-quic"])


def wait_for_cells(page, timeout_s=120):
    """Until the map has drawn some cells; gives their number."""
    drawn = page.wait_for_selector("#map[data-cells]:not([data-cells='0'])", timeout=1000 * timeout_s)
    return int(drawn.get_attribute("data-cells"))

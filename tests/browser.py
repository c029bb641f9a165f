"""Chromium and Firefox, for pages that open offline."""

import shutil
from contextlib import contextmanager

from playwright.sync_api import sync_playwright

PHONE = {"width": 390, "height": 800}
QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]
OFFLINE = {
    "network.dns.disabled": True,
    "network.proxy.type": 0,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
}


def _launch(playwright, browser):
    program = shutil.which(browser)
    assert program, f"Install {browser}."
    if browser == "chromium":
        return playwright.chromium.launch(executable_path=program, args=QUIET)
    # This channel drives a stock Firefox, through WebDriver BiDi.
    return playwright.firefox.launch(
        channel="moz-firefox", executable_path=program, firefox_user_prefs=OFFLINE
    )


@contextmanager
def watched_page(browser="chromium"):
    """No page may fail, raise a dialog or ask for anything but files."""
    faults = []
    with sync_playwright() as playwright:
        page = _launch(playwright, browser).new_page()
        page.on("pageerror", lambda error: faults.append(error))
        page.on("dialog", lambda dialog: faults.append(dialog.message))
        page.on("console", lambda message: message.type == "error" and faults.append(message.text))
        page.on("request", lambda request: request.url.startswith("file:") or faults.append(request.url))
        yield page
    assert faults == []

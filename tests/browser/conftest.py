import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from asgiref.sync import async_to_sync
from django.test import Client
from playwright.sync_api import expect, sync_playwright

# Limits only keep a broken test from hanging; a map drawn in software on a busy machine is slow.
PATIENCE_MS = 120_000
NO_LAND = {"arcs": [], "objects": {"land": {"type": "GeometryCollection", "geometries": []}}}
expect.set_options(timeout=PATIENCE_MS)


def find_chromium(playwright):
    for name in ("chromium", "chromium-browser", "google-chrome"):
        if path := shutil.which(name):
            return path
    if not Path(playwright.chromium.executable_path).exists():
        subprocess.run(
            [sys.executable, "-m", "playwright", "install", "chromium"], capture_output=True, check=False
        )
    return playwright.chromium.executable_path


@pytest.fixture(scope="module")
def browser():
    """Its event loop must not outlast these tests, since Django refuses some calls inside one."""
    with sync_playwright() as playwright:
        arguments = [
            "--enable-unsafe-swiftshader",
            "--disable-background-networking",
            "--disable-component-update",
        ]
        try:
            chromium = playwright.chromium.launch(executable_path=find_chromium(playwright), args=arguments)
        except Exception as error:
            if os.environ.get("CI"):
                raise
            pytest.skip(f"BROWSER TESTS SKIPPED: install Chromium to run them. {str(error).splitlines()[0]}")
        yield chromium
        chromium.close()


@pytest.fixture
def pushing(monkeypatch):
    """Lets a test's own edits reach the pages' sockets at once, and not when they next ask.

    `async_to_sync` refuses to run on the thread that has Playwright's event loop.
    """
    with ThreadPoolExecutor(1) as thread:

        def on_another_thread(send):
            return lambda *message: thread.submit(lambda: async_to_sync(send)(*message)).result()

        for module in ("clustering.jobs.broadcast", "clustering.actions.revoke_access"):
            monkeypatch.setattr(f"{module}.async_to_sync", on_another_thread)
        yield


@pytest.fixture
def open_page(browser, live_site, pushing):
    """Opens a window with no internet, signed in if given a user. A script error fails the test.

    Drawing in software takes most of a test's time, so a window has the `map` and the `land` only if it asks.
    """
    contexts, errors = [], []

    def open_window(user=None, *, map=False, land=False, **options):
        context = browser.new_context(base_url=live_site, viewport={"width": 1280, "height": 800}, **options)
        contexts.append(context)
        context.set_default_timeout(PATIENCE_MS)
        context.route(lambda url: not url.startswith((live_site, "blob:")), lambda route: route.abort())
        if not map:
            context.route("**/plotly.min.js", lambda route: route.abort())
        if not land:
            context.route("**/land-10m.json", lambda route: route.fulfill(json=NO_LAND))
        if user:
            client = Client()
            client.force_login(user)
            context.add_cookies(
                [
                    {"name": name, "value": each.value, "url": live_site}
                    for name, each in client.cookies.items()
                ]
            )
        page = context.new_page()
        page.on("pageerror", errors.append)
        page.on(
            "console",
            lambda message: "Content Security Policy" in message.text and errors.append(message.text),
        )
        return page

    yield open_window
    for context in contexts:
        context.close()
    # Plotly leaves a rejected promise behind when a tile fails.
    assert [error for error in errors if str(error) != "Map error."] == []

import os
import shutil

import matplotlib.pyplot as plt
import pytest
from playwright.sync_api import sync_playwright
from sklearn.pipeline import make_pipeline

import sk_eventdet as ed

QUIET_FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


@pytest.fixture(autouse=True)
def _no_windows():
    plt.switch_backend("agg")
    yield
    plt.close("all")


@pytest.fixture(scope="session")
def motion_model(footage):
    steps = ed.VideoDecoder(), ed.DenseTrajectories(), ed.MeanPooling(), ed.LinearSVM()
    return make_pipeline(*steps).fit(footage.clips[6:14], footage.labels[6:14])


@pytest.fixture(scope="module")
def browser():
    if (chromium := shutil.which("chromium")) is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("chromium is not on the PATH.")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=QUIET_FLAGS)


@pytest.fixture
def open_page(browser):
    """Open a page from disk. The test fails if a script does, or if the network is asked."""
    page, problems = browser.new_page(), []
    page.on("pageerror", problems.append)
    page.on(
        "request", lambda sent: sent.url.startswith(("file:", "data:")) or problems.append(sent)
    )

    def visit(path):
        page.goto(path.as_uri())
        return page

    yield visit
    page.close()
    assert problems == []

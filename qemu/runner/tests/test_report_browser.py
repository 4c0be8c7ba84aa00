# SPDX-License-Identifier: GPL-2.0
import pytest
from sweep_folders import MARKUP, full_of_markup

pytestmark = pytest.mark.soak


@pytest.fixture(scope="module")
def browser():
    from selenium import webdriver

    options = webdriver.ChromeOptions()
    # Chromium's sandbox cannot start as root or in most containers.
    for option in ("--headless=new", "--no-sandbox", "--disable-dev-shm-usage", "--no-proxy-server",
                   "--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND"):
        options.add_argument(option)
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    service = webdriver.chrome.service.Service("/usr/bin/chromedriver")
    with webdriver.Chrome(service=service, options=options) as driver:
        yield driver


@pytest.fixture
def find(browser, rxe_fi, tmp_path):
    assert rxe_fi("report", full_of_markup(tmp_path)).returncode == 0
    browser.set_window_size(1200, 500)
    browser.get((tmp_path / "report.html").as_uri())
    return lambda selector: browser.find_element("css selector", selector)


def test_guest_text_is_shown_and_not_run(browser, find):
    assert browser.title == "rxe-fi: rnbd"
    assert not browser.find_elements("css selector", "script, img")
    assert find("pre.command").text.startswith(MARKUP)
    assert not find("pre.log").is_displayed()
    find("details:has(.log) summary").click()
    assert find("pre.log").text.endswith(MARKUP)


def test_the_page_asks_for_nothing_else(browser, find):
    assert browser.execute_script("return performance.getEntriesByType('resource')") == []
    assert browser.get_log("browser") == []


def test_a_failed_cell_leads_to_its_finding(browser, find):
    find("#grid td.ulp a").click()
    assert find(":target h2").text.startswith("1. " + MARKUP)
    assert browser.execute_script("return scrollY") > 0


def test_the_lanes_lie_side_by_side_in_order_of_time(find):
    client, server, both = (find(f"[data-what={what}]").rect
                            for what in ("fault", "error", "failure"))
    assert client["x"] + client["width"] <= server["x"]
    assert client["y"] < server["y"] < both["y"]
    assert both["width"] > 1.9 * client["width"]


@pytest.mark.parametrize("width", (500, 1200))
def test_long_text_does_not_widen_the_page(browser, find, width):
    browser.set_window_size(width, 500)
    assert browser.execute_script("return document.documentElement.scrollWidth - innerWidth") <= 0

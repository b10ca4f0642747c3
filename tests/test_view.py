"""The viewer: its server by itself, and its page in headless Chromium."""

import base64
import io
import os
import re
import subprocess
from pathlib import Path

import fieldpack as fp
import numpy as np
import pytest
import requests
from fieldpack.trace import EARTH_RADIUS
from PIL import Image
from selenium import webdriver
from selenium.webdriver import ActionChains
from selenium.webdriver.common.actions.wheel_input import ScrollOrigin
from selenium.webdriver.support.ui import Select, WebDriverWait
from support import COMMAND, EXAMPLE, program, real, refusal, write_series
from vlsv_writer import Writer

pytestmark = pytest.mark.xdist_group("browser")


@pytest.fixture
def serve():
    servers = []

    def start(*inputs):
        servers.append(
            subprocess.Popen([*COMMAND, "view", *inputs], stdout=subprocess.PIPE, text=True)
        )
        return servers[-1].stdout.readline().strip()

    yield start
    for server in servers:
        server.kill()
        server.communicate()


def test_only_the_printed_address_is_served(serve):
    url, other = serve(EXAMPLE), serve(EXAMPLE)
    root, port, token = re.fullmatch(r"(http://127\.0\.0\.1:(\d+))/([\w-]{32})/", url).groups()
    assert token not in other
    for path in (
        "/",
        "/dataset",
        "/viewer.js",
        "//dataset",
        f"/{token[:-1]}/dataset",
        f"/{other[-33:]}dataset",
    ):
        assert requests.get(root + path).status_code == 403
    Path("secret.npy").write_text("secret")
    for path in "secret.npy", "..%2Fsecret.npy", "variable?variable=secret.npy":
        assert requests.get(url + path).status_code == 404
    assert "default-src 'self'" in requests.get(url).headers["content-security-policy"]
    assert "in use" in refusal("view", EXAMPLE, "--port", port)


def test_a_slice_has_only_what_is_shown_and_bad_requests_are_named(serve):
    np.save("large.npy", np.zeros((3000, 4000), "f4"))
    url = serve("large.npy") + "slice"
    query = {"at": "0,0", "shown": "1,0", "window": "-1,4000,-1,3000", "pixels": "400,300"}

    def size(**changes):
        picture = requests.get(url, query | changes).json()["picture"].partition(",")[2]
        return Image.open(io.BytesIO(base64.b64decode(picture))).size

    assert (size(), size(window="10,19,10,14")) == ((400, 300), (10, 5))
    wrong = {
        "at": "nan,0",
        "shown": "1,7",
        "window": "inf,nan,0,0",
        "pixels": "-1,1",
        "step": "9",
        "min": "nan",
        "scale": "?",
    }
    for key, value in wrong.items():
        assert requests.get(url, query | {key: value}).status_code == 400, key


class Page:
    def __init__(self, browser, url):
        self.browser = browser
        browser.get(url)
        self.settle()

    def __getitem__(self, name):
        return self.browser.find_element("id", name)

    def settle(self):
        self.browser.execute_async_script(
            "requestAnimationFrame(() => requestAnimationFrame(arguments[0]))"
        )
        WebDriverWait(self.browser, 60, 0.02).until(
            lambda driver: driver.execute_script("return document.body.ariaBusy") == "false"
        )

    def choose(self, **values):
        for name, value in values.items():
            Select(self[name]).select_by_visible_text(value)
            self.settle()
        assert self["problem"].text == ""

    def act(self, act):
        act(ActionChains(self.browser, duration=0)).perform()
        self.settle()

    def point(self, right, down):
        """The value and the position that are shown so far from the canvas's middle."""
        self.act(lambda actions: actions.move_to_element_with_offset(self["canvas"], right, down))
        value, *position = map(float, re.findall(r"= (\S+)", self["readout"].text))
        return value, np.array(position)

    def picture(self):
        return self.browser.execute_script("return canvas.toDataURL()")

    def requests(self):
        return self.browser.execute_script(
            "return performance.getEntriesByType('resource').map((entry) => entry.name)"
        )


@pytest.fixture(scope="module")
def browser():
    options = webdriver.ChromeOptions()
    options.binary_location = program("chromium")
    quiet = "gpu", "quic", "background-networking", "component-update", "sync", "dev-shm-usage"
    flags = [
        "--headless",
        "--window-size=1500,860",
        "--no-first-run",
        *(f"--disable-{feature}" for feature in quiet),
    ]
    for flag in flags + ["--no-sandbox"] * (os.geteuid() == 0):
        options.add_argument(flag)
    with webdriver.Chrome(options, webdriver.ChromeService(program("chromedriver"))) as browser:
        yield browser


def test_values_pan_zoom_time_and_distributions(browser, serve):
    files = write_series(3)
    page, ds = Page(browser, url := serve(*files)), fp.open(EXAMPLE)
    value, (x, z) = page.point(60, -30)
    assert value == pytest.approx(
        ds["proton/vg_rho"].at([x * EARTH_RADIUS, 0, z * EARTH_RADIUS]).item(), 1e-6
    )

    page.act(
        lambda actions: (
            actions.click_and_hold().move_by_offset(-50, 20).move_by_offset(-50, 20).release()
        )
    )
    np.testing.assert_allclose(page.point(-41, 10)[1], [x, z], atol=0.3)
    before = page.point(60, 10)[1] - page.point(-40, 10)[1]
    page.act(
        lambda actions: actions.scroll_from_origin(
            ScrollOrigin.from_element(page["canvas"], -40, 10), 0, -120
        )
    )
    np.testing.assert_allclose(
        page.point(60, 10)[1] - page.point(-40, 10)[1], before / 2**0.5, 0.01, 0.01
    )

    page.choose(variable="fg_b", component="z")
    first, pictures = page.point(200, 0)[0], {page.picture()}
    page["step"].send_keys(webdriver.Keys.END)
    page.settle()
    assert (page["time"].text, page.point(200, 1)[0]) == ("t = 2 s", pytest.approx(3 * first, 1e-5))
    for change in {"scale": "linear"}, {"map": "inferno"}, {"variable": "vg_beta"}:
        page.choose(**change)
        pictures.add(page.picture())
    assert len(pictures) == 4

    page.act(lambda actions: actions.click())
    assert page["vdf"].get_property("naturalWidth") > 300
    summed = page["vdf"].get_property("src")
    page.choose(along="vx")
    assert page["vdf"].get_property("src") != summed
    assert all(name.startswith(url) for name in page.requests())
    assert [entry for entry in browser.get_log("browser") if entry["level"] == "SEVERE"] == []


def test_planes_positions_and_the_ionosphere(browser, serve):
    path = real("vlsv/ionosphere_amr1.vlsv")
    page = Page(browser, serve(path))
    page.choose(variable="vg_b_vol", component="x", plane="y – z")
    page["positions"].find_element("tag name", "input").send_keys(webdriver.Keys.RIGHT * 5)
    page.settle()
    x = float(page["positions"].text.split()[2])
    value, place = page.point(33, -70)
    assert value == pytest.approx(
        fp.open(path)["vg_b_vol"].at(np.array([x, *place]) * EARTH_RADIUS).ravel()[0], 1e-6
    )
    page.choose(variable="ig_fac")
    north = page.picture()
    page.choose(hemisphere="south")
    assert page.picture() != north


def test_names_stay_text_and_errors_are_shown(browser, serve):
    markup = "<img src=x id=planted>"
    writer = Writer.copy_of(EXAMPLE)
    writer.variable(
        markup + " &a=1  b", writer.find("VARIABLE", name="vg_pressure").values, unit=markup
    )
    page = Page(browser, serve(writer.save(markup + ".vlsv")))
    Select(page["variable"]).select_by_value(markup + " &a=1  b")
    page.settle()
    page.act(lambda actions: actions.move_to_element(page["canvas"]))
    assert page["readout"].text.count(markup) == 2
    assert page["name"].text == markup + ".vlsv"
    page["min"].send_keys(markup + "\n")
    page.settle()
    assert "invalid float" in page["problem"].text
    assert browser.find_elements("id", "planted") == []


def test_a_resized_figure_keeps_its_scale(browser, serve):
    page = Page(browser, serve(real("vlsv/ionosphere_amr1.vlsv")))
    page.choose(variable="ig_fac", scale="linear")
    count = len(page.requests())
    browser.execute_script("document.querySelector('nav').style.width = '400px'")
    page.settle()
    assert len(page.requests()) > count
    assert "scale=linear" in page.requests()[-1]

"""The page in headless Chromium, against real agents."""

import re
import signal
import threading
import time
import zipfile
from contextlib import closing

from gearwatch.demo.broker import HOST, free_port
from gearwatch.demo.show import BUNDLES, DRIVETRAIN
from tests.support.altered_bundles import rewritten
from tests.support.browser import open_page
from tests.support.commands import diagnosed, succeeds, thermal, vibration, write_config
from tests.support.live import agent_in_this_process
from tests.support.relay import Relay
from tests.support.signals import gearbox_g, write_wav
from tests.support.web import get, wait_until_working

MARKUP = "<img src=x><b>outer</b>"
TOKEN = "a+token/of-the=tests"
HEALTHY, GONE = "#banner[data-state=healthy]", "#banner[data-state=gone]"
HOUSING = vibration(BUNDLES / "ect.gwm", type="simulator")
# Everything by which the page could pass for a healthy machine's.
GREEN = """() => [
    document.querySelector("[data-state=healthy]:not(.key *)"),
    /healthy/i.test(document.title),
    document.getElementById("icon").href.includes("healthy"),
    ["banner", "sensors", "details"].some((id) => /healthy/i.test(window[id].innerText)),
].map(Boolean)"""
TRACED = """(name) => {
    const canvas = document.querySelector(`${name} canvas`), { width, height } = canvas;
    const copy = new OffscreenCanvas(width, height).getContext("2d"); // rereading one is warned of
    copy.drawImage(canvas, 0, 0);
    const { data } = copy.getImageData(0, 0, width, height);
    const isBlue = (n) => data[n + 2] > data[n] + 100 && data[n + 3] > 100;
    let count = 0;
    for (let n = 0; n < data.length; n += 4) count += isBlue(n);
    return count > 200;
}"""
SHORTEST_FRAME_MS = """() => new Promise((done) => {
    const times = [];
    document.querySelector("#thermal img").onload = () => {
        if (times.push(performance.now()) < 6) return;
        done(Math.min(...times.slice(1).map((each, n) => each - times[n])));
    };
})"""
TREND_RMS = """async (rms) =>
    (await import("/trends.js")).trendsOf("housing", { indicators: { rms }, verdict: {} })"""
LINE_COUNT = """(name) => {
    const range = new Range();
    range.selectNodeContents(document.querySelector(name));
    return range.getClientRects().length;
}"""
# The page notes the time itself, so that a slow test runner does not count against it.
STOPWATCH = f"""
    window.trueNow = Date.now;
    setInterval(() => {{
        if (window.banner && ({GREEN})().some(Boolean)) window.greenAt = trueNow() / 1000;
    }}, 20);"""


def until(page, script, argument=None):
    """`wait_for_function` would need the `eval` that the page's policy forbids."""
    deadline = time.monotonic() + 20
    while not page.evaluate(script, argument):
        assert time.monotonic() < deadline, f"gave up waiting for {argument or script}"
        page.wait_for_timeout(50)


def assert_plots_draw(page, place):
    for name in ("waveform", "spectrum", "envelope"):
        until(page, TRACED, f"{place} [data-chart={name}]")


def assert_not_green_3_s_after(failed_at, *pages):
    for page in pages:
        page.wait_for_selector(GONE)
        assert page.evaluate(GREEN) == [False] * 4
        assert page.evaluate("greenAt") < failed_at + 3
        assert page.title().startswith("No contact")


def test_a_fault_is_shown_with_its_alarm_evidence_and_capture(browser, start_agent, tmp_path):
    def renamed(manifest):
        return manifest.replace(b'"outer"', f'"{MARKUP}"'.encode())

    model = rewritten(BUNDLES / "ect.gwm", tmp_path / "marked.gwm", "manifest.json", renamed)
    rig = {"type": "simulator", "script": [{"at_s": 6, "fault": "outer"}]}
    camera = thermal(None, **rig) | {"required": False}
    camera["regions"] = {"casing": {"box": [0.2, 0.2, 0.8, 0.8]}}
    port, settings = free_port(), {"drivetrain": DRIVETRAIN, "tags": {"part": MARKUP}}
    settings["alarms"] = {"fault": {"on_delay_s": 1}}
    start_agent({"housing": vibration(model, **rig), "ir": camera}, web={"port": port}, **settings)
    wait_until_working(port)
    url = f"http://{HOST}:{port}/"
    with closing(open_page(browser, url)) as page:
        page.wait_for_selector(HEALTHY)
        assert page.title() == "Healthy · rig · Simulated"
        assert page.text_content("#badges") == "Simulated data"
        assert_plots_draw(page, "#vibration")
        until(page, "document.querySelector('#thermal img').naturalWidth === 160")
        assert page.text_content("#thermal .region") == "casing"
        assert page.text_content("#thermal .ticks").count("°C") == 4

        page.wait_for_selector("#alarms .row")
        assert page.text_content("#state") == f"Fault: {MARKUP}"
        assert page.title().startswith(f"Fault: {MARKUP}")
        assert "outer-race line" in page.text_content("#evidence")
        for place in ("#alarms", "#sensors", "#facts", "#vibration .share.top"):
            assert MARKUP in page.text_content(place)
        chart = page.locator("#vibration [data-chart=envelope]")
        plot = chart.locator(".u-over")
        plot.hover(position={"x": plot.bounding_box()["width"] * 107.5 / 536, "y": 20})
        chart.get_by_text("outer-race line (bearing input)").wait_for()
        plot.drag_to(plot, source_position={"x": 5, "y": 20}, target_position={"x": 60, "y": 20})
        page.wait_for_timeout(1200)  # the zoom outlasts new data
        plot.hover(position={"x": plot.bounding_box()["width"] - 5, "y": 20})
        chart.get_by_text(re.compile(r"(^| )\d\d\.\d+ Hz")).wait_for()

        page.wait_for_selector("#captures .row")
        page.click("#alarms button")
        page.wait_for_selector("#viewer")
        assert_plots_draw(page, "#viewer")
        page.click("#viewer >> text=ir.npy")
        page.wait_for_selector("#viewer .scale")
        with page.expect_download() as download:
            page.click("#captures >> text=Download")
        zipfile.ZipFile(download.value.path()).extractall(tmp_path / "download")
        assert page.locator("img[src=x], b b").count() == 0
        assert page.complaints == []
        assert all(each.startswith((url, "data:", "blob:")) for each in page.requested)
    (capture,) = (tmp_path / "download").iterdir()
    assert diagnosed(model, capture / "housing.wav")[-1]["label"] == MARKUP


def test_nothing_stays_green_once_the_agent_is_frozen_cut_off_or_killed(browser, start_agent):
    port = free_port()
    agent = start_agent({"housing": HOUSING}, web={"port": port})
    wait_until_working(port)
    # One browser's clock is a day ahead. The other's timer stands still, as it does during sleep.
    ahead = "Date.now = () => trueNow() + 864e5;"
    asleep = "window.sleep = () => { const now = performance.now(); performance.now = () => now; };"
    with (
        closing(Relay(port)) as network,
        closing(open_page(browser, f"http://{HOST}:{port}/", STOPWATCH + ahead)) as near,
        closing(open_page(browser, f"http://{HOST}:{network.port}/", STOPWATCH + asleep)) as far,
    ):
        for page in (near, far):
            page.wait_for_selector("#vibration .share.top >> text=healthy")
            until(page, f"({GREEN})().every(Boolean)")
        agent.process.send_signal(signal.SIGSTOP)
        try:
            frozen_at = time.time()
            far.evaluate("sleep()")
            assert_not_green_3_s_after(frozen_at, near, far)
        finally:
            agent.process.send_signal(signal.SIGCONT)
        near.wait_for_selector(HEALTHY)
        far.wait_for_selector(HEALTHY)

        network.blackhole()  # so one browser is refused, and the other hears nothing at all
        agent.process.kill()
        assert_not_green_3_s_after(time.time(), near, far)
        assert "does not answer" in near.text_content("#reason")
        start_agent({"housing": HOUSING}, web={"port": port})
        near.wait_for_selector(HEALTHY)


def test_a_token_link_no_broker_a_hidden_tab_and_a_stuck_main_loop(browser, tmp_path, monkeypatch):
    monkeypatch.setenv("PAGE_TOKEN", TOKEN)
    port, bearer = free_port(), {"Authorization": f"Bearer {TOKEN}"}
    web, url = {"port": port, "token_env": "PAGE_TOKEN"}, f"http://{HOST}:{port}/"
    config = write_config(tmp_path, free_port(), {"housing": HOUSING}, web=web)
    with agent_in_this_process(config) as agent:
        wait_until_working(port, **bearer)
        with closing(open_page(browser, url, STOPWATCH)) as page:
            page.wait_for_selector("#banner[data-state=locked]")
            page.fill("#token", "not the token")
            page.press("#token", "Enter")
            page.wait_for_selector("text=The agent refused that token")
            assert "rig" not in page.inner_text("body")

            page.goto(f"{url}#token={TOKEN}")
            page.wait_for_selector(HEALTHY)
            assert page.url == url
            page.reload()
            page.wait_for_selector("text=The MQTT broker is away")
            assert not [each for each in page.requested if TOKEN in each.partition("#")[0]]

            set_hidden = """(value) => {
                Object.defineProperty(document, "hidden", { value, configurable: true });
                document.dispatchEvent(new Event("visibilitychange"));
            }"""
            page.wait_for_selector(HEALTHY)
            with page.expect_response("**/api/now*"):
                page.evaluate(set_hidden, True)
                assert page.evaluate(GREEN) == [False] * 4
            assert page.evaluate(GREEN) == [False] * 4
            page.evaluate(set_hidden, False)
            page.wait_for_selector(HEALTHY)

            is_freed = threading.Event()
            agent._inbox.post(is_freed.wait)
            try:
                assert_not_green_3_s_after(time.time(), page)
                page.wait_for_selector("text=The agent is stuck")
                page.wait_for_timeout(600)
                health = get(port, "/health", **bearer)
                assert (health.status, health.fields["agent"]) == (503, "stuck")
            finally:
                is_freed.set()
            page.wait_for_selector(HEALTHY)


def test_a_first_day_a_latched_alarm_and_reloads_under_an_open_page(browser, broker, tmp_path):
    port, name = free_port(), "Getriebegehäuse_Antriebsseite_Подшипник_входного_вала"
    alarms = {"limit": {"latch": True, "on_delay_s": 0, "off_delay_s": 0}}

    def config(**sensors):
        return write_config(tmp_path, broker.port, sensors, web={"port": port}, alarms=alarms)

    healthy, baseline = write_wav(tmp_path / "healthy.wav", gearbox_g(60)), tmp_path / "base.gwm"
    succeeds("baseline", healthy, "--scale", 1, "--out", baseline)
    triaxial = vibration(None, type="simulator", channels=[1, 2, 3]) | {"limits": {"rms": 0.001}}
    camera = thermal(None, type="simulator", rate_hz=5)
    camera["regions"] = {name: {"box": [0.2, 0.2, 0.8, 0.8]}}
    with agent_in_this_process(config(housing=triaxial, spare=camera)) as agent:
        wait_until_working(port)
        with closing(open_page(browser, f"http://{HOST}:{port}/")) as page:
            page.wait_for_selector("#thermal td")
            assert page.evaluate(SHORTEST_FRAME_MS) < 600
            assert page.evaluate(LINE_COUNT, "#thermal td:nth-child(3)") == 1
            page.click("text=Ch 3")
            page.wait_for_selector("#trends h2 >> text=channel 3")
            page.wait_for_selector("#alarms >> text=unacknowledged")
            page.wait_for_selector("#banner[data-state=fault]")
            assert page.is_hidden("#standing"), "the banner says as much"

            silent = {"run": ["sleep", "60"], "rate_hz": 5120, "format": "float32"}
            spare = vibration(None, type="command", **silent) | {"required": False}
            housing = vibration(baseline, type="simulator") | {"limits": {"rms": 9}}
            config(housing=housing, spare=spare)
            agent.reload()
            page.wait_for_selector(HEALTHY)
            assert page.inner_text("#standing") == "Alarm: housing · over its limit"
            assert page.title().startswith("Alarm · Healthy")
            assert "healthy" not in page.get_attribute("#icon", "href")
            assert page.get_attribute("#ribbon", "data-state") == "fault"
            page.wait_for_selector("#vibration .opinion >> text=unlike the baseline")
            assert "healthy" not in page.inner_text("#vibration")
            until(page, "parseFloat(document.querySelector('#vibration dd')?.innerText) > 0.05")
            assert page.is_hidden("#thermal")
            assert get(port, "/api/sensor?name=spare").fields["indicators"] == {}
            page.click("[data-name=spare]")
            page.wait_for_selector("#vibration h2 >> text=No signal: no")

            with page.expect_request("**/api/sensor*"):  # from here on the test feeds the trends
                page.route("**/api/sensor*", lambda route: route.abort())
            for rms, key in (([1, 2, 3], "rms.1"), ([1], "rms")):
                with page.expect_request(lambda each, key=key: each.url.endswith(f"key={key}")):
                    page.evaluate(TREND_RMS, rms)


def test_64_sensors_fit_a_phone_and_the_one_at_fault_comes_first(browser, start_agent):
    sensors = {f"bearing-{n}": vibration(None, type="simulator") for n in range(64)}
    sensors["bearing-40"]["limits"] = {"rms": 0.001}
    port = free_port()
    start_agent(sensors, web={"port": port})
    wait_until_working(port)
    phone = {"viewport": {"width": 360, "height": 740}}
    with closing(open_page(browser, f"http://{HOST}:{port}/", **phone)) as page:
        page.wait_for_selector(".tile[data-state=fault]")
        page.wait_for_selector("#vibration h2 >> text=bearing-40")
        places = {
            name: page.locator(f"[data-name={name}]").bounding_box()
            for name in ("bearing-0", "bearing-40")
        }
        assert page.locator(".tile").count() == 64
        assert places["bearing-40"]["x"] < places["bearing-0"]["x"]
        assert places["bearing-40"]["y"] <= places["bearing-0"]["y"]
        assert places["bearing-0"]["height"] > 30
        page.click("[data-name=bearing-63]")
        page.wait_for_selector("#vibration h2 >> text=bearing-63")
        page.wait_for_selector("#trends h2 >> text=bearing-63")
        assert "bearing-63" in page.text_content("#vibration h2"), "a picked sensor stays"
        page.locator("#captures").scroll_into_view_if_needed()
        page.wait_for_selector("#ribbon >> text=Fault: over_limit")
        assert page.evaluate("document.documentElement.scrollWidth") <= 360
        assert page.complaints == []

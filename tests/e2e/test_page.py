"""The status page and the report file, in Chromium."""

import os
import re
import shutil
from urllib.parse import quote

import pytest
from harness import EXAMPLES, environment, eventually, finished_job, fleetpulse, lines, report
from monitoring import inference_samples
from test_share import CONTEST, SITE

webdriver = pytest.importorskip("selenium.webdriver", reason="run scripts/install-packages test")
Keys = webdriver.Keys

MARKUP = "</script><script>document.title='ran'</script><img/src=x>{{tables}}&#/?"


class Page:
    def __init__(self, driver):
        self.driver = driver

    def open(self, url, width=1280, scheme="light"):
        screen = {"width": width, "height": 900, "deviceScaleFactor": 1, "mobile": False}
        media = {"features": [{"name": "prefers-color-scheme", "value": scheme}]}
        self.driver.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", screen)
        self.driver.execute_cdp_cmd("Emulation.setEmulatedMedia", media)
        self.driver.get("about:blank")
        self.driver.get(url)

    def evaluate(self, expression):
        return self.driver.execute_script(f"return {expression}")

    def text(self, selector="main"):
        return self.evaluate(f"document.querySelector({selector!r})?.innerText ?? ''")

    def wait_for(self, words, selector="main"):
        eventually(lambda: words in self.text(selector))

    def find(self, selector):
        return eventually(lambda: self.driver.find_elements("css selector", selector))[0]

    def follow(self, words):
        eventually(lambda: self.driver.find_elements("link text", words))[0].click()

    def errors(self):
        """Exceptions, failed requests and whatever the security policy blocked."""
        messages = [entry["message"] for entry in self.driver.get_log("browser")]
        # The browser asks, in its own time, for the icon of a route that is not a page.
        return [message for message in messages if "/favicon.ico" not in message]


@pytest.fixture(scope="module")
def chromium():
    options = webdriver.ChromeOptions()
    options.add_argument("--headless")
    options.add_argument("--disable-dev-shm-usage")
    options.add_argument("--no-proxy-server")
    options.add_argument("--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1")
    if os.geteuid() == 0:
        options.add_argument("--no-sandbox")  # Chromium has none for root.
    options.set_capability("goog:loggingPrefs", {"browser": "WARNING"})
    # Far from UTC, which is what the page must show.
    service = webdriver.chrome.service.Service(
        shutil.which("chromedriver"), env=os.environ | {"TZ": "Asia/Kolkata"}
    )
    with webdriver.Chrome(service=service, options=options) as driver:
        yield driver


@pytest.fixture
def page(chromium, launch):
    """Asks for `launch`, so that it has left the page before the daemons are killed."""
    page = Page(chromium)
    yield page
    chromium.get("about:blank")
    assert page.errors() == []


@pytest.fixture
def serve(run):
    def start(events):
        daemon = run("--clock", "event")
        assert daemon.json("/v1/events", events)["rejected"] == 0
        return daemon

    return start


@pytest.fixture
def crash(serve):
    """A daemon that knows one job, which a fault sent back to its checkpoint."""
    return serve((EXAMPLES / "checkpoint-recovery.jsonl").read_text())


def test_the_page_may_load_nothing_from_elsewhere(run):
    daemon = run()
    policy = daemon.request("/")[1]["Content-Security-Policy"]
    assert policy.startswith("default-src 'none'")
    assert not re.search(r"unsafe|\*|:", policy)
    assert daemon.json("/page/missing.js", status=404)["field"] == "file"


def test_every_view_makes_sense_when_empty(page, run):
    page.open(run().url)
    page.wait_for("There are no events yet")
    views = {
        "Jobs": "No job matches",
        "Nodes": "No node",
        "Rank hardware": "Name a workload",
        "Budgets": "No team asked",
        "Predictions": "No attempt has ended",
    }
    for section, words in views.items():
        page.follow(section)
        page.wait_for(words)


def test_the_overview_gives_the_reports_figures_and_fits_a_phone(page, serve, fleet):
    daemon = serve(fleet.read_text())
    figures = daemon.json("/v1/report")
    page.open(daemon.url, width=360, scheme="dark")
    page.wait_for(f"{figures['goodput']:.1%}", ".tiles")
    assert f"{figures['gpu_hours']['productive']:,.0f}" in page.text(".legend")
    assert page.find(".mark.stranded")
    assert page.evaluate("document.querySelector('.failure')") is None
    assert page.evaluate("document.documentElement.scrollWidth") <= 360

    cluster = figures["power"][0]["cluster"]
    page.find("#cluster").send_keys(Keys.DOWN)
    goodput = daemon.json(f"/v1/report?cluster={cluster}")["goodput"]
    page.wait_for(f"{goodput:.1%}", ".tiles")
    assert page.driver.current_url.endswith(f"#/?cluster={cluster}")
    assert page.evaluate("document.activeElement.id") == "cluster"


def test_an_incident_leads_to_its_job_and_on_to_the_node(page, crash):
    (listed,) = crash.json("/v1/jobs")["jobs"]
    job = crash.json(f"/v1/jobs/{listed['cluster']}/{listed['job']}")
    page.open(crash.url)
    page.follow(job["job"])
    page.wait_for("Timeline")
    assert page.evaluate("document.querySelectorAll('.stretch').length") == len(job["attempts"])
    assert page.find(".moment.bad") and page.find(".tick.checkpoint")
    assert "lost" in page.text(".legend")

    page.find("time-chart").send_keys(Keys.HOME)
    page.wait_for(job["attempts"][0]["started"][:16].replace("T", " "), ".tooltip")

    fault = job["interruptions"][0]["fault"]
    page.follow(fault["node"])
    page.wait_for(f"Node {fault['node']}", "h1")
    assert f"Xid {fault['xid']}" in page.text()


def test_dragging_across_a_chart_puts_the_range_in_the_address(page, crash):
    page.open(f"{crash.url}/#/job?cluster=default&job=llm-7b")
    drag = webdriver.ActionChains(page.driver, duration=0)
    drag.click_and_hold(page.find(".u-over")).move_by_offset(100, 0).release().perform()
    page.wait_for("Show the whole job")
    assert re.search(r"&from=2026-03-01T11:1\S+&to=2026-03-01T11:3", page.driver.current_url)


def test_a_timeline_adds_up_to_its_jobs_ledger(serve, fleet):
    daemon = serve(fleet.read_text())
    for group in daemon.json("/v1/report?by=job")["groups"][:20]:
        name = f"{group['cluster']}/{group['key']}"
        periods = daemon.json(f"/v1/timelines/{name}")["periods"]
        assert len(periods) <= 500
        for bucket, hours in daemon.json(f"/v1/jobs/{name}")["ledger"]["gpu_hours"].items():
            if bucket != "queued":
                drawn = sum(period["gpu_hours"][bucket] for period in periods)
                assert drawn == pytest.approx(hours, abs=1e-6), (name, bucket)


def test_a_read_token_given_as_a_password_opens_the_page_and_its_form(page, run):
    token = "a-token-for-reading"
    daemon = run(env=environment(FLEETPULSE_READ_TOKEN=token))
    # As if it were typed at the prompt: the browser keeps it for the origin.
    page.open(daemon.url.replace("://", f"://anyone:{token}@") + "/routes")
    page.open(daemon.url + "/#/hardware?params=7e9&gpus=8&candidates=h100")
    page.wait_for("Best first")
    assert "failed" not in page.text()


def test_a_page_of_another_origin_cannot_post_events(page, run, launch, tmp_path):
    daemon = run()
    other = launch("run", "--data-dir", tmp_path / "other")
    post = """const [url, body, done] = arguments;
              fetch(url, {method: "POST", mode: "no-cors", body}).then(() => done());"""
    for origin, events in [(other, 0), (daemon, 1)]:
        page.open(origin.url + "/healthz")
        page.driver.execute_async_script(post, daemon.url + "/v1/events", lines(finished_job("a")))
        assert daemon.total("events_total") == events
    assert any("403" in error for error in page.errors())


def test_the_form_ranks_hardware_with_intervals_at_an_address_of_its_own(page, serve):
    runs = [
        finished_job(f"{gpu}-{n}", workload="w", model="m", hardware=gpu, throughput=rate + n)
        for gpu, rate in {"a100": 100, "h100": 300}.items()
        for n in range(5)
    ]
    daemon = serve(lines(*runs))
    eventually(lambda: daemon.json("/v1/predict", '{"workload": "w"}')["model_version"])
    page.open(f"{daemon.url}/#/hardware?objective=time")
    page.find("#workload").send_keys("w", Keys.ENTER)
    page.wait_for("Ranking")
    page.open(page.driver.current_url)
    page.wait_for("h100", "tbody tr")
    assert page.evaluate("document.querySelectorAll('.mark.interval').length") == 2


def test_the_form_shows_each_pools_wait(page, serve):
    node = {"type": "node.state", "time": 1772359200, "cluster": "east", "state": "up", "gpus": 8}
    daemon = serve(lines(node | {"node": "n1", "hardware": "h100"}))
    eventually(lambda: daemon.json("/v1/predict", '{"dry_run": true}')["options"][0]["fits"])
    page.open(f"{daemon.url}/#/hardware?objective=finish&gpus=8&params=1e9&unit=tokens")
    page.wait_for("h100 in east", "tbody tr")
    page.wait_for("Free GPUs")


def test_scheduler_records_alone_give_a_runtime_and_its_score(page, serve):
    spans = [{"started": 1772359200 + 7200 * n, "time": 1772362800 + 7200 * n} for n in range(9)]
    daemon = serve(
        lines(
            *(
                finished_job(n, user="u", time_limit_s=14400, **span)
                for n, span in enumerate(spans)
            ),
            {"type": "job.started", "time": spans[-1]["time"], "job": "on", "user": "u", "gpus": 8},
        )
    )
    eventually(lambda: daemon.json("/v1/models")["runtime"]["live"])
    page.open(f"{daemon.url}/#/hardware?user=u&gpus=8")
    page.wait_for("1\u00a0h", "tbody tr")
    page.follow("Predictions")
    page.wait_for("Users' limits\n25.0%", ".tiles")
    finish = daemon.json("/v1/jobs/default/on")["finish"]["p50"]
    page.open(f"{daemon.url}/#/job?cluster=default&job=on")
    page.wait_for(f"Expected finish\n{finish[:16].replace('T', ' ')}", ".tiles")


def test_the_form_predicts_latency_on_each_hardware(page, serve):
    daemon = serve(lines(*inference_samples(1772362800)))
    eventually(lambda: daemon.json("/v1/models")["inference"]["serving"])
    page.open(f"{daemon.url}/#/predictions?prompt_tokens=1000&max_ttft_s=0.075")
    page.find("#model").send_keys("chat", Keys.ENTER)
    page.wait_for("h100", "tbody tr")
    assert "a100 too slow" in page.text("tbody tr:last-child")


def test_budgets_show_who_is_short_and_what_to_start_and_fit_a_phone(page, run, tmp_path):
    (tmp_path / "site.toml").write_text(SITE)
    daemon = run("--clock", "event", "--config", tmp_path / "site.toml")
    daemon.json("/v1/events", CONTEST + lines(finished_job("x", team=MARKUP, time=1772359201)))
    page.open(f"{daemon.url}/#/budgets", width=360)
    page.wait_for("25.0%", ".tiles")
    assert page.evaluate("document.querySelectorAll('.mark.bad').length") == 2
    for words in ("low utilization", "preempt busy", "2026-03-01 12:00", MARKUP):
        assert words in page.text()
    assert page.evaluate("document.documentElement.scrollWidth") <= 360


def test_failures_are_explained(page, crash):
    (listed,) = crash.json("/v1/jobs")["jobs"]
    page.open(f"{crash.url}/#/job?cluster={listed['cluster']}&job=nope")
    page.wait_for("no job 'nope' is known")
    crash.stop()
    page.follow("Overview")
    page.wait_for("Is the daemon running?")
    assert all("Failed to load resource" in error for error in page.errors())


def test_a_name_stays_text_in_the_page(page, serve):
    daemon = serve(lines(finished_job(MARKUP, cluster="a/b", team=MARKUP)))
    page.open(f"{daemon.url}/#/jobs?state=all&team={quote(MARKUP)}")
    page.follow(MARKUP)
    page.wait_for(f"Job {MARKUP}", "h1")
    assert page.find("time-chart canvas")
    assert page.evaluate("document.querySelector('main :is(script, img)')") is None


def test_the_report_file_stands_alone_and_keeps_names_as_text(page, fleet, tmp_path):
    file = tmp_path / "report.html"
    source = [fleet, "-", "--by", "team"]
    moment = report(fleet)["from"]
    extra = lines(
        finished_job("x", team=MARKUP, gpus=50_000, started=moment, time=f"{moment[:14]}59:00Z")
    )
    fleetpulse("report", *source, "--html", file, stdin=extra)
    page.open(file.as_uri())
    page.wait_for(f"{report(*source, stdin=extra)['goodput']:.1%}", ".tiles")
    assert page.find("time-chart canvas")
    assert MARKUP in page.text("main > section:last-child")
    assert page.evaluate("document.querySelector('main :is(script, img, a, .failure)')") is None
    assert page.evaluate("performance.getEntriesByType('resource').length") == 0

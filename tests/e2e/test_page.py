"""The status page and the report file, in Chromium."""

import os
import re
import shutil
from urllib.parse import quote

import pytest
from harness import (
    EXAMPLES,
    Daemon,
    environment,
    eventually,
    finished_job,
    fleetpulse,
    lines,
    report,
)
from monitoring import inference_samples
from test_jobs import START, event, training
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
        self.settle()
        eventually(lambda: self.driver.find_elements("link text", words))[0].click()

    def settle(self):
        """Waits until the address has been drawn, and the charts with it."""
        self.driver.execute_async_script("requestAnimationFrame(() => setTimeout(arguments[0]))")
        self.find('main[aria-busy="false"]')

    def go(self, view):
        self.evaluate(f"location.hash = {view!r}")
        self.settle()

    def refresh(self):
        """Does now what the page does every 30 seconds."""
        self.evaluate("document.dispatchEvent(new Event('visibilitychange'))")

    def enter(self, name, text):
        field = self.find(f"#{name}")
        field.clear()
        field.send_keys(text, Keys.ENTER)

    def column(self, heading):
        """The first line of each of its cells."""
        cells = f"document.querySelectorAll('tr:not(.detail *) > td[data-heading=\"{heading}\"]')"
        return self.evaluate(f"[...{cells}].map((cell) => cell.innerText.split('\\n')[0])")

    def out_of_view(self):
        """The text of whatever lies beyond the right edge of the window, or of its table."""
        return self.evaluate(
            """[...document.querySelectorAll("main :is(td, .tile, .scroller, form, time-chart)")]
               .filter((each) => each.getBoundingClientRect().right > innerWidth
                                 || each.scrollWidth > each.clientWidth + 1 && each.matches("div"))
               .map((each) => each.innerText)"""
        )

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


@pytest.fixture
def jobs(serve):
    """A daemon at 14:00 that knows a job in each state of health."""
    return serve(
        lines(
            *training("well", [10] * 240, user="ana", total_steps=3000, time_limit_s=86400),
            *training("long", [10] * 240, user="ana", total_steps=9000, time_limit_s=6 * 3600),
            *training("hung", [10] * 60, user="ben", total_steps=9000, workload="Llama-SFT"),
            *training("slow", [10] * 200 + [4] * 40, user="ben", total_steps=9000),
            *training("woke", [10] * 100 + [0] * 60 + [10] * 80, user="ben"),
            event("started", "mute", 0, gpus=64, user="cy"),
            event("submitted", "waits", 180, gpus=16, user="ana"),
            finished_job("well", cluster="east", state="failed"),
        )
    )


def failures(count, **fields):
    """Jobs that report no steps and fail with their nodes, each later and larger than the last."""
    return [
        finished_job(f"j{n}", state="node_fail", node=f"n{n}", nodes=[f"n{n}"], gpus=n + 1)
        | {"time": START + 3600 + 120 * n}
        | fields
        for n in range(count)
    ]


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
        "Notices": "Nothing needs anyone",
        "Jobs": "No job matches",
        "Queue": "No pool is known",
        "Incidents": "No job was interrupted",
        "Waste": "No wasted time",
        "Activity": "Send GPU samples",
        "Feeds": "No event has arrived",
        "Power": "Send power readings",
        "Statement": "No GPU time",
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
    page.follow(f"Xid {fault['xid']}")
    page.wait_for(f"GPU {fault['gpu']}", ".verdict")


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
    assert page.evaluate("document.querySelector('.failure')") is None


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

    page.enter("gpus", "16")
    page.wait_for("The job does not fit on any of these")
    assert "the pool has only 8 GPUs" in page.text("tbody tr")
    assert page.column("Hardware") == []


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
    page.enter("model", "unheard-of")
    page.wait_for("fill in Parameters")


def test_budgets_show_who_is_short_and_what_to_start_and_fit_a_phone(page, run, tmp_path):
    (tmp_path / "site.toml").write_text(SITE)
    daemon = run("--clock", "event", "--config", tmp_path / "site.toml")
    daemon.json("/v1/events", CONTEST + lines(finished_job("x", team=MARKUP, time=1772359201)))
    page.open(f"{daemon.url}/#/budgets", width=360)
    page.wait_for("25.0%", ".tiles")
    assert page.evaluate("document.querySelectorAll('.mark.bad').length") == 2
    assert "low utilization" in page.text() and MARKUP in page.text()
    assert page.out_of_view() == []
    page.follow("Queue")
    page.wait_for("preempt busy")
    assert "2026-03-01 12:00" in page.text()
    assert page.out_of_view() == []


def test_failures_are_explained(page, crash):
    (listed,) = crash.json("/v1/jobs")["jobs"]
    page.open(f"{crash.url}/#/job?cluster={listed['cluster']}&job=nope")
    page.wait_for("No job 'nope' is known")
    page.go("#/node?node=nope")
    page.wait_for("No node 'nope' is known")
    page.go("#/incidents?cluster=nope")
    page.wait_for("No cluster “nope” is known")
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


def test_an_empty_daemon_says_what_to_run_and_fills_in(page, run):
    daemon = run("--clock", "event")
    page.open(daemon.url)
    page.wait_for(f"fleetpulse send --url {daemon.url} -")
    daemon.json("/v1/events", "{broken")
    page.wait_for("1 record could not be read")
    daemon.json("/v1/events", lines(finished_job("first")))
    page.wait_for("Where the GPU time went")
    assert "neither steps nor GPU samples" in page.text(".tiles")
    ended = finished_job("sampled", gpus=1)
    sample = {"type": "gpu.sample", "time": ended["started"], "node": "n", "gpu": 0, "util": 1}
    daemon.json("/v1/events", lines(ended, sample | {"job": "sampled"}))
    page.wait_for("of GPU time has samples", ".tiles")
    assert "Estimated" not in page.text(".tiles")


def test_a_job_leads_with_its_health_and_promises_no_more_than_that_allows(page, jobs):
    page.open(f"{jobs.url}/#/job?job=hung")
    page.wait_for("hung no progress for 3\u00a0h", ".verdict")
    assert "No finish while hung" in page.text(".tiles")
    assert page.column("State") == ["hung"]

    page.go("#/job?job=slow")
    page.wait_for("slow at 40.0% of its usual speed", ".verdict")
    assert "Expected finish" not in page.text()

    page.go("#/job?job=long")
    page.wait_for("Time limit comes first\n2026-03-01 16:00", ".tiles")
    page.go("#/job?job=mute")
    page.wait_for("Job mute")
    assert page.column("Ran") == ["4\u00a0h"]

    page.go("#/job?job=waits")
    page.wait_for("number 1 of 1 in its pool")
    assert "queued for 1\u00a0h" in page.text(".verdict")


def test_the_throughput_line_has_a_gap_where_the_job_hung(page, jobs):
    is_blue_at = """(shares) => {
        const chart = [...document.querySelectorAll("time-chart")].at(-1);
        const plot = chart.querySelector(".u-over"), canvas = chart.querySelector("canvas");
        const {data, width} = canvas.getContext("2d")
            .getImageData(0, 0, canvas.width, canvas.height);
        const columns = new Set();
        for (let at = 0; at < data.length; at += 4) {
            if (data[at + 2] - data[at] > 100) columns.add(at / 4 % width - plot.offsetLeft);
        }
        return shares.map((share) => columns.has(Math.round(share * plot.offsetWidth)));
    }"""
    page.open(f"{jobs.url}/#/job?job=woke")
    page.wait_for("Throughput, steps/s")
    page.settle()
    assert page.evaluate(f"({is_blue_at})([0.2, 0.55, 0.9])") == [True, False, True]


def test_jobs_are_found_by_user_and_search_and_sorted(page, jobs):
    page.open(f"{jobs.url}/#/jobs")
    eventually(lambda: page.column("Job")[:1] == ["mute"])
    assert {"hung", "slow", "healthy"} <= set(page.column("Status"))
    page.find("#sort").send_keys("by cluster")
    page.enter("user", "ben")
    eventually(lambda: page.column("Job") == ["hung", "slow", "woke"])
    page.enter("search", "llama")
    eventually(lambda: page.column("Job") == ["hung"])


def test_a_name_that_two_clusters_have_gives_a_choice(page, jobs):
    fault = {"type": "gpu.fault", "time": START, "node": "n1", "xid": 79}
    jobs.json("/v1/events", lines(fault | {"cluster": "hpc"}, fault | {"cluster": "east"}))
    eventually(lambda: jobs.json("/v1/nodes")["count"] == 2)
    page.open(f"{jobs.url}/#/jobs")
    page.enter("job", "well")
    page.wait_for("2 clusters have a job with this id")
    assert page.column("Status") == ["failed", "healthy"]
    page.follow("well")
    page.wait_for("failed", ".verdict")
    page.go("#/node?node=n1")
    page.wait_for("2 clusters have a node of this name")


def test_leaving_a_job_gives_the_view_that_was_left(page, serve):
    daemon = serve(lines(*failures(40, cluster="east"), finished_job("x", cluster="west")))
    page.open(f"{daemon.url}/#/incidents?range=24h")
    page.find("tr:nth-last-child(2) .opener button").click()
    scrolled = page.evaluate("scrollY")
    page.evaluate("document.querySelector('.detail:last-child a').click()")
    page.wait_for("Job j0", "h1")
    assert scrolled > 0 == page.evaluate("scrollY")

    page.driver.back()
    page.wait_for("is assumed to lose")
    assert page.evaluate("scrollY") == scrolled

    page.follow("j39")
    page.wait_for("Job j39", "h1")
    page.driver.refresh()
    page.follow("n39")
    page.wait_for("Node n39", "h1")
    page.follow("Overview")
    assert page.driver.current_url.endswith("#/?range=24h")


def test_a_refresh_brings_new_figures_and_moves_nothing(page, serve):
    daemon = serve(lines(*failures(40)))
    page.open(f"{daemon.url}/#/incidents")
    page.find("#node").send_keys("half typed")
    opener = page.find("tr:nth-last-child(2) .opener button")
    opener.send_keys(Keys.ENTER)
    place = "document.activeElement.getBoundingClientRect().top"
    before = page.evaluate(place)

    daemon.json("/v1/events", lines(failures(41)[-1]))
    eventually(lambda: daemon.json("/v1/incidents")["count"] == 41)
    page.refresh()
    page.wait_for("Incidents\n41", ".tiles")
    assert page.column("Job")[0] == "j40"
    assert page.driver.switch_to.active_element == opener
    assert page.evaluate(place) == pytest.approx(before, abs=1)
    assert "is assumed to lose" in page.text()
    assert page.find("#node").get_property("value") == "half typed"


def test_an_unreachable_daemon_is_said_to_be_so_and_can_be_tried_again(page, crash):
    def set_offline(is_offline):
        page.driver.execute_cdp_cmd("Network.enable", {})
        page.driver.execute_cdp_cmd("Network.setBlockedURLs", {"urls": ["*"] * is_offline})

    page.open(f"{crash.url}/#/jobs")
    page.wait_for("No job matches")
    try:
        set_offline(True)
        page.refresh()
        page.wait_for("This page is out of date", "#banner")
        page.enter("job", "llm-7b")
        page.wait_for("fleetpulse is unreachable")
        assert "No such job" not in page.text()
    finally:
        set_offline(False)
    page.evaluate("document.querySelector('#retry')?.click()")
    page.wait_for("Job llm-7b", "h1")
    assert all("Failed to load resource" in error for error in page.errors())


@pytest.mark.parametrize(
    ("start", "end", "problem"),
    [
        ("2026-03-01T12:00", "2026-03-01T11:00", "To must be after From."),
        ("2026-03-01T12:00", "2026-03-01T12:00", "To must be after From."),
        ("", "", "From is needed."),
        ("2027-01-01T00:00", "", "From is after the latest event."),
    ],
)
def test_a_range_that_makes_no_sense_leaves_the_view_as_it_was(page, crash, start, end, problem):
    address = f"{crash.url}/#/?from=2026-03-01T10:00:00Z&to=2026-03-01T11:00:00Z"
    page.open(address)
    page.wait_for("of 60:", ".tiles")
    page.evaluate(f"Object.assign(document.querySelector('#from'), {{value: {start!r}}}).id")
    page.evaluate(f"Object.assign(document.querySelector('#to'), {{value: {end!r}}}).id")
    page.find("form button").click()
    page.wait_for(problem, ".field:has([aria-invalid])")
    assert page.driver.current_url == address

    page.go("#/?from=2026-03-02&to=2026-03-01")
    page.wait_for("To must be after From.", ".field:has(#to)")
    assert "of 60:" in page.text(".tiles")


def test_nodes_with_only_warnings_are_listed_after_those_that_failed(page, serve):
    warning = {"type": "gpu.fault", "time": START, "xid": 63, "severity": "warning"}
    warnings = [warning | {"node": "once"}, warning | {"node": "twice"}]
    daemon = serve(lines(*failures(50), *warnings, warnings[1] | {"time": START + 3600}))
    page.open(f"{daemon.url}/#/nodes")
    page.wait_for("1 to 50 of 52")
    page.follow("Next page")
    eventually(lambda: page.column("Node") == ["twice", "once"])


def test_incidents_are_paged_filtered_and_sorted_and_estimates_are_labelled(page, serve):
    bug = finished_job("bug", state="failed", gpus=1, time=START + 86400)
    daemon = serve(lines(*failures(60), bug))
    page.open(f"{daemon.url}/#/incidents")
    page.wait_for("1 to 50 of 61")
    page.follow("Next page")
    page.wait_for("51 to 61 of 61")
    assert page.column("Job")[0] == "j9"
    page.go("#/incidents?offset=100")
    assert "ends before this page" in page.text() and "No job was" not in page.text()
    page.find("#sort").send_keys("newest")
    eventually(lambda: page.column("Job")[:2] == ["bug", "j59"])
    page.find("#cause").send_keys(Keys.DOWN)
    page.wait_for("1 to 50 of 60")

    cost = "35\n\nestimated"  # 35 minutes of 60 GPUs.
    assert cost in page.text("tbody tr")
    for name, title in [("j59", "Job j59"), ("n59", "Node n59")]:
        page.follow(name)
        page.wait_for(title, "h1")
        assert cost in page.text("tbody tr")


def test_wasted_time_leads_to_the_jobs_that_timeouts_and_preemption_stopped(page, serve):
    def stopped(job, state, unsaved_minutes):
        minutes = 60 + unsaved_minutes
        yield from training(job, [10] * minutes, team=job)
        yield event("checkpoint", job, 60, step=600)
        yield event("ended", job, minutes, state=state)
        yield event("started", job, 200)
        yield event("resumed", job, 201, step=600)

    daemon = serve(lines(*stopped("late", "timeout", 30), *stopped("bumped", "preempted", 15)))
    page.open(f"{daemon.url}/#/?by=team")
    page.wait_for("GPU-hours wasted\n6\n", ".tiles")
    assert page.column("Wasted") == ["4", "2"]
    page.follow("6")
    eventually(lambda: page.column("GPU-hours wasted") == ["4", "2"])
    page.follow("preempted")
    eventually(lambda: page.column("Job") == ["bumped"])


def test_waste_adds_up_to_the_reports_in_each_group(serve, fleet):
    daemon = serve(fleet.read_text())
    scope = "from=2026-01-01T05:30:00Z&to=2026-01-02T07:10:00Z"
    for by in ("state", "team", "hardware"):
        groups = daemon.json(f"/v1/report?{scope}&by={by}")["groups"]
        for group in [each for each in groups if each["gpu_hours"]["lost"] > 0][:2]:
            waste = daemon.json(f"/v1/waste?{scope}&{by}={quote(group['key'])}&limit=1000")
            for bucket, hours in waste["gpu_hours"].items():
                assert hours == pytest.approx(group["gpu_hours"][bucket], abs=1e-6)
            of_jobs = sum(job["wasted_gpu_hours"] for job in waste["jobs"])
            assert of_jobs == pytest.approx(waste["wasted_gpu_hours"]) and of_jobs > 0


def test_sizes_are_read_as_people_write_them(page, run):
    page.open(f"{run().url}/#/hardware?gpus=8&candidates=h100")
    rates = {}
    for size in ("7B", "7e9", "7,000 m", "14b"):
        page.enter("params", size)
        page.settle()
        rates[size] = page.column("tokens/s")
    assert rates["7B"] == rates["7e9"] == rates["7,000 m"] != rates["14b"] != []


def test_a_wrong_value_gets_a_message_at_its_field(page, run):
    page.open(run().url)
    cases = [
        ("hardware?gpus=8", "params", "70", "Parameters is too small; for billions, add a B"),
        ("hardware?params=7B", "gpus", "0", "GPUs must be above 0."),
        ("hardware?params=7B&tp=4&pp=4", "gpus", "8", "GPUs must be at least 16"),
        ("hardware?params=7B", "tp", "1.5", "Tensor parallelism must be a whole number."),
        ("hardware?params=7B", "batch_size", "1,5", "Global batch size must be a number"),
        ("hardware?params=7B", "deadline_h", "soon", "Deadline, hours must be a time"),
        ("hardware?params=7B", "candidates", "a100, h10O", "Candidates: Unknown hardware"),
        ("predictions?model=chat", "prompt_tokens", "-1", "Prompt tokens must be above 0."),
        ("predictions?prompt_tokens=9", "model", "", "Model to serve is needed."),
    ]
    for view, name, text, problem in cases:
        page.go("#/nowhere")  # Empties the form.
        page.go(f"#/{view}")
        page.enter(name, text)
        page.wait_for(problem, f".field:has(#{name}[aria-invalid])")
    page.go("#/hardware?seq_len=long")
    page.wait_for("Sequence length must be a number", ".field:has(#seq_len)")
    assert all("status of 400" in error for error in page.errors())


def test_a_long_queue_has_its_count_and_pages(page, serve):
    daemon = serve(lines(*(event("submitted", f"w{n}", n, gpus=8) for n in range(130))))
    page.open(f"{daemon.url}/#/queue")
    page.wait_for("130 jobs waiting")
    seen = page.column("Job")
    for rows in ("51 to 100 of 130", "101 to 130 of 130"):
        page.follow("Next page")
        page.wait_for(rows)
        seen += page.column("Job")
    assert seen == [f"w{n}" for n in range(130)]
    assert "raise limit" not in page.text()
    page.follow("w129")
    page.wait_for("number 130 of 130 in its pool")


def test_power_shows_each_board_the_moves_and_the_caps(page, run, tmp_path):
    (tmp_path / "racks.csv").write_text(
        "rack,board,kind,gpus,watts\nc1,full,compute,100,50000\nc2,slack,compute,100,50000\n"
        "s1,full,service,,20000\ns2,full,service,,20000\n"
    )
    (tmp_path / "site.toml").write_text(
        '[clusters.default]\nracks = "racks.csv"\n'
        "boards.full.limit_watts = 100_000\nboards.slack.limit_watts = 100_000\n"
    )
    daemon = run("--clock", "event", "--config", tmp_path / "site.toml")
    readings = [
        {"type": "power.reading", "board": board, "time": START + 30 * n, "watts": watts - dip}
        for board, watts in {"full": 90_000, "slack": 50_000}.items()
        for n, dip in enumerate([0, 0, 0, watts // 10, 0, 0])
    ]
    daemon.json("/v1/events", lines(*readings))
    page.open(daemon.url)
    page.follow("40 kW")
    page.wait_for("1 move would free 40\u00a0kW")
    assert "Stranded power\n40\u00a0kW" in page.text(".tiles")
    assert "90.0% of 100\u00a0kW" in page.text('[data-key="full"]')
    assert page.find('[data-key="slack"] canvas')
    assert "9\u00a0kW" in page.column("Swing")
    assert page.column("Move") == ["full → slack"]
    assert page.column("As it is")[0] == "raise by 50\u00a0W"
    assert page.column("After the moves")[0] == "raise by 250\u00a0W"
    for raised, verdict in {"200 W": "It fits after 1 move", "0.3kW": "It does not fit"}.items():
        page.enter("raise_watts", raised)
        page.wait_for(verdict)


def test_the_statement_leads_from_a_team_to_its_jobs(page, run, tmp_path):
    (tmp_path / "site.toml").write_text('currency = "EUR"\nhardware.h100.cost_per_gpu_hour = 2.5\n')
    daemon = run("--clock", "event", "--config", tmp_path / "site.toml")
    teams = {"a": "search", "b": "search", "c": "speech"}
    ran = [finished_job(job, team=team, hardware="h100") for job, team in teams.items()]
    daemon.json("/v1/events", lines(*ran))
    page.open(f"{daemon.url}/#/statement")
    page.wait_for("Amount due, EUR\n60.00", ".tiles")
    page.follow("search")
    page.wait_for("Statement of search", "h1")
    assert "Amount due, EUR\n40.00" in page.text(".tiles")
    assert (page.column("Job"), page.column("Cost")) == (["a", "b"], ["20.00", "20.00"])


def test_a_statement_by_job_asks_for_one_page(page, serve):
    page.open(f"{serve(lines(*failures(60))).url}/#/statement?by=job")
    page.wait_for("1 to 50 of 60")
    page.follow("Next page")
    eventually(lambda: page.column("Job") == [f"j{n}" for n in range(9, -1, -1)])
    asked = page.evaluate("performance.getEntriesByType('resource').map(({name}) => name)")
    assert {"limit=50" in url for url in asked if "by=job" in url} == {True}


def test_figures_dates_and_names_do_not_break_in_the_middle(page, run, tmp_path):
    lines_of = """(selector, word) => {
        const text = [...document.querySelectorAll(selector)]
            .find((each) => each.textContent.startsWith(word)).firstChild;
        const range = new Range();
        range.setStart(text, 0);
        range.setEnd(text, word.length);
        return range.getClientRects().length;
    }"""
    (tmp_path / "site.toml").write_text("hardware.b200.cost_per_gpu_hour = 250\n")
    daemon = run("--clock", "event", "--config", tmp_path / "site.toml")
    team = "research/foundation_models"
    large = finished_job("large", hardware="b200", gpus=40_000)
    hung = training("hung", [10] * 60, team=team, model="a model with a long name " * 3)
    long = training("long", [10] * 240, total_steps=9000, time_limit_s=6 * 3600)
    daemon.json("/v1/events", lines(large, *hung, *long))
    eventually(lambda: daemon.json("/v1/jobs?search=long")["jobs"])
    for width, view, selector, word in [
        (375, "statement", ".tile strong", "10,000,000.00"),
        (375, "job?job=long", ".tile strong", "2026-03-01"),
        (1100, "jobs", "td a", team),
    ]:
        page.open(f"{daemon.url}/#/{view}", width=width)
        page.wait_for(word)
        assert page.evaluate(f"({lines_of})({selector!r}, {word!r})") == 1, view


def test_a_notice_shows_on_the_overview_and_leads_to_its_job(page, run):
    daemon = run("--clock", "event")
    daemon.json("/v1/events", lines(*training("hung", [10] * 60), *training("well", [10] * 90)))
    (notice,) = eventually(lambda: daemon.json("/v1/notices")["notices"])
    page.open(daemon.url)
    page.follow("1 open notice")
    page.wait_for("Open\n\n1 notice.")
    page.follow("job hung")
    page.wait_for(notice["summary"], ".verdict")


def test_idle_gpus_lead_from_the_overview_to_the_job_that_holds_them(page, serve):
    samples = [
        {"type": "gpu.sample", "time": START + 60 * minute, "node": "n1", "gpu": gpu}
        | {"util": 0.8 if gpu < 2 else 0, "watts": 500}
        for minute in range(61)
        for gpu in range(8)
    ]
    daemon = serve(lines(finished_job("lazy", nodes=["n1"], team="t"), *samples))
    page.open(f"{daemon.url}/#/?by=team")
    page.wait_for("Idle GPU-hours\n6\n")
    assert [page.column(name) for name in ("Utilisation", "Idle", "kWh")] == [
        ["20.0%"],
        ["6"],
        ["4"],
    ]
    page.follow("6")
    page.follow("lazy")
    page.wait_for("never used 6 GPUs: GPU 2, 3, 4, 5, 6, 7 of n1", ".verdict")
    assert "Measured energy, kWh\n4\n" in page.text(".tiles")


def test_feeds_say_what_is_missing_and_the_next_step(page, crash):
    answer = crash.json("/v1/feeds")
    page.open(f"{crash.url}/#/feeds")
    page.wait_for(answer["findings"][0]["next_step"])
    states = [feed["state"] for feed in answer["clusters"][0]["feeds"].values()]
    assert page.column("State") == states and {"alive", "missing"} <= set(states)


def test_the_demo_has_something_on_every_screen_and_each_fits_a_phone(page, tmp_path):
    demo = Daemon(["demo", "--gpus", 1024, "--days", 1], tmp_path / "demo.log")
    try:
        eventually(lambda: "is simulated" in demo.log(), patience_s=400)
        demo.wait_until_listening()
        eventually(lambda: demo.json("/v1/notices")["notices"])
        page.open(demo.url, width=360)
        screens = {
            "": "Switchboards",
            "notices": "What happened",
            "jobs": "healthy",
            "queue": "in service",
            "incidents": "GPU-hours by cause",
            "waste": "By job",
            "activity": "Held and idle now",
            "feeds": "alive",
            "nodes": "Worst first",
            "power": "would free",
            "budgets": "Owed and received",
            "statement": "Charges",
            "hardware?params=7B&gpus=8": "tokens/s",
            "predictions?model=chat-70b&prompt_tokens=2K": "its own samples",
        }
        for view, words in screens.items():
            page.go(f"#/{view}")
            assert words in page.evaluate("document.querySelector('main').textContent"), view
            assert page.evaluate("document.querySelector('.failure')") is None, view
            assert page.out_of_view() == [], view
    finally:
        page.driver.get("about:blank")
        demo.stop()

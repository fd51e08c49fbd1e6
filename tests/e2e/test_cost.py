"""Statements, closing and availability, against sums that are made here from what was simulated."""

import csv
import io
import json
import random
from collections import Counter, defaultdict
from datetime import datetime
from fractions import Fraction
from itertools import pairwise
from zoneinfo import ZoneInfo

import pytest
from harness import eventually, finished_job, fleetpulse, lines

MINUTE, HOUR = 60, 3600
PARTS = ["productive", "lost_to_infrastructure", "lost_otherwise", "idle", "unreported"]


def berlin(text):
    return int(datetime.fromisoformat(text).replace(tzinfo=ZoneInfo("Europe/Berlin")).timestamp())


# Clocks go forward on 29 March.
MONTHS = {f"2026-0{n}": (berlin(f"2026-0{n}-01"), berlin(f"2026-0{n + 1}-01")) for n in (1, 2, 3)}
START, END = MONTHS["2026-01"][0], MONTHS["2026-03"][1]
QUARTER = ["--from", "2026-01-01", "--to", "2026-04-01"]
RAISE, GROWTH, DISCOUNT = map(berlin, ["2026-02-14T13:37", "2026-02-09", "2026-03-20"])
SITE = """
time_zone = "Europe/Berlin"
currency = "EUR"
prices = [
  { hardware = "hopper", from = 2026-02-14T13:37:00, cost_per_gpu_hour = 3.1037 },
  { hardware = "h100", cluster = "west", from = 2026-03-20, cost_per_gpu_hour = 1.9 },
]
electricity = [
  { cost_per_kwh = 0.2, co2e_grams_per_kwh = 400 },
  { from = 2026-02-09, cost_per_kwh = 0.3 },
]
hardware.h100 = { cost_per_gpu_hour = 2.4711, tdp_watts = 700, aliases = ["hopper"] }
clusters.east = { gpus = 24, sizes = [{ from = 2026-02-09, gpus = 40 }] }
clusters.west = { gpus = 8 }
"""


def price(cluster, time):
    if cluster == "west" and time >= DISCOUNT:
        return Fraction("1.9")
    return Fraction("3.1037" if time >= RAISE else "2.4711")


def pieces(start, end, within):
    """The start and hours of each piece in which no rate changes."""
    start, end = max(start, within[0]), min(end, within[1])
    cuts = [start, *(cut for cut in (GROWTH, RAISE, DISCOUNT) if start < cut < end), end]
    return [(one, Fraction(other - one, HOUR)) for one, other in pairwise(cuts) if one < other]


class Quarter:
    """Nodes of 8 GPUs that each run one job after another, and where each second of that went."""

    def __init__(self):
        self.random = random.Random(5)
        self.events, self.held = [], []
        for cluster, node, since in [
            *(("east", f"e{n}", START) for n in range(3)),
            *(("east", f"e{n}", GROWTH) for n in (3, 4)),
            ("west", "w0", START),
        ]:
            self.now = since
            while self.now < END + HOUR:
                self.run_job(cluster, node)
                self.now += self.random.randrange(9 * HOUR)

    def say(self, kind, **fields):
        job = {key: self.job[key] for key in ("cluster", "job")}
        self.events.append({"type": kind, "time": self.now} | job | fields)

    def spend(self, seconds, part):
        self.held.append((self.job, self.now, self.now + seconds, part))
        self.now += seconds

    def train(self, first, intervals, part):
        for step in range(first + 1, first + intervals + 1):
            if step == 3:
                self.spend(20 * MINUTE, "idle")
                self.say("job.paused", duration_s=20 * MINUTE)
            self.spend(2 * HOUR, part)
            self.say("job.progress", step=100 * step)

    def run_job(self, cluster, node):
        pick = self.random
        self.job = {
            "cluster": cluster,
            "job": f"j{len(self.events)}",
            "team": pick.choice(["vision", "speech", "search"]),
            "user": pick.choice(["u1", "u2", "u3", "u4"]),
            "class": pick.choice(["pretraining", "tuning"]),
            "hardware": "h100",
        }
        start = self.job | {"gpus": 8, "nodes": node, "hardware": pick.choice(["H100", "hopper"])}
        self.say("job.started", **start)
        fate = pick.choice(["silent", "sound", "fault", "bug"])
        if fate == "silent":
            self.spend(pick.randrange(HOUR, 20 * HOUR), "unreported")
            self.say("job.ended", state="completed")
            return
        self.spend(pick.randrange(60, 500), "lost_otherwise")
        self.say("job.resumed", step=0)
        saved = pick.randrange(4, 12)
        self.train(0, saved, "productive")
        self.say("job.checkpoint", step=100 * saved, duration_s=0)
        if fate != "sound":
            lost = "lost_to_infrastructure" if fate == "fault" else "lost_otherwise"
            self.train(saved, pick.randrange(1, 6), lost)
            self.spend(200, lost)
            if fate == "fault":
                fault = {"type": "gpu.fault", "cluster": cluster, "node": node, "xid": 79}
                self.events.append(fault | {"time": self.now - 30})
            self.say("job.ended", state="failed")
            self.now += pick.randrange(10 * MINUTE, 3 * HOUR)
            self.say("job.started", **start)
            self.spend(300, lost)
            self.say("job.resumed", step=100 * saved)
            self.train(saved, pick.randrange(2, 8), "productive")
        self.spend(45, "lost_otherwise")
        self.say("job.ended", state="completed")

    def sums(self, by, within):
        sums = defaultdict(Counter)
        for job, start, end, part in self.held:
            for time, hours in pieces(start, end, within):
                cost, kwh = 8 * hours * price(job["cluster"], time), 8 * hours * Fraction("0.7")
                sums[tuple(job[key] for key in by)].update(
                    {
                        "gpu_hours": 8 * hours,
                        "cost": cost,
                        f"{part}_cost": cost,
                        "energy_kwh": kwh,
                        "energy_cost": kwh * Fraction("0.3" if time >= GROWTH else "0.2"),
                        "co2e_kg": kwh * Fraction("0.4"),
                    }
                )
        return sums


def ask(command, *args, **options):
    return json.loads(fleetpulse(command, "--json", *args, **options).stdout)


def cents(amount):
    assert amount is None or abs(amount * 100 - round(amount * 100)) < 1e-4
    return round((amount or 0) * 100)


def table(*args, **options):
    return list(csv.DictReader(io.StringIO(fleetpulse(*args, **options).stdout)))


@pytest.fixture(scope="module")
def quarter(tmp_path_factory):
    simulated = Quarter()
    folder = tmp_path_factory.mktemp("quarter")
    (folder / "site.toml").write_text(SITE)
    simulated.place = ["--config", folder / "site.toml", "--data-dir", folder / "store"]
    fleetpulse("ingest", *simulated.place, "-", stdin=lines(*simulated.events))
    return simulated


@pytest.mark.parametrize("by", ["team,hardware", "user,class", "cluster,job"])
def test_a_quarter_agrees_with_an_independent_sum(quarter, by):
    keys = by.split(",")
    of_months, before = defaultdict(Counter), None
    for month, within in MONTHS.items():
        statement = ask("statement", *quarter.place, "--month", month, "--by", by)
        expected = quarter.sums(keys, within)
        actual = {tuple(line[key] for key in keys): line for line in statement["lines"]}
        assert actual.keys() == expected.keys()
        for name, line in actual.items():
            for key in ("gpu_hours", "energy_kwh", "co2e_kg"):
                assert line[key] == pytest.approx(float(expected[name][key]), abs=1e-5), key
            for key in ("cost", "energy_cost", *(f"{part}_cost" for part in PARTS)):
                assert abs(cents(line[key]) - 100 * expected[name][key]) <= 1, (name, key)
                of_months[name][key] += cents(line[key])
            assert sum(cents(line[f"{part}_cost"]) for part in PARTS) == cents(line["cost"])
            if before is None:
                assert line["change"]["cost"] is None
            else:
                earlier = cents(before.get(name, {}).get("cost"))
                assert cents(line["change"]["cost"]) == cents(line["cost"]) - earlier
        total = cents(statement["total"]["cost"])
        assert total == sum(cents(line["cost"]) for line in actual.values())
        assert total == round(100 * sum(each["cost"] for each in expected.values()))
        assert all(statement["total"][f"{part}_cost"] > 0 for part in PARTS)
        before = actual

    whole = ask("statement", *quarter.place, *QUARTER, "--by", by)
    assert len(whole["lines"]) == len(of_months)
    for line in whole["lines"]:
        months = of_months[tuple(line[key] for key in keys)]
        assert {key: cents(line[key]) for key in months} == months


@pytest.mark.parametrize("label", ["team", "user", "hardware", "class"])
def test_a_statement_is_narrowed_to_one_name_and_paged(quarter, label):
    def march(*more):
        return ask("statement", *quarter.place, "--month", "2026-03", *more)

    line = next(each for each in march("--by", label)["lines"] if each[label])
    name = line.pop(label)
    assert march("--by", label, f"--{label}", name)["total"] == line

    jobs = [each for each in march("--by", f"{label},job")["lines"] if each[label] == name]
    page = march("--by", "job", f"--{label}", name, "--offset", 1, "--limit", 2)
    assert (page["lines"], page["line_count"]) == (jobs[1:3], len(jobs)) and len(jobs) > 3
    assert cents(page["total"]["cost"]) == sum(cents(job["cost"]) for job in jobs)


def test_capacity_that_nobody_held_follows_growth_and_the_clock(quarter):
    for month, within in MONTHS.items():
        held = quarter.sums(["cluster"], within)
        unheld = ask("statement", *quarter.place, "--month", month)["unheld"]
        assert sorted(line["cluster"] for line in unheld) == ["east", "west"]
        for line in unheld:
            cluster = line["cluster"]
            gpu_hours, cost = -held[cluster,]["gpu_hours"], -held[cluster,]["cost"]
            for time, hours in pieces(START, END, within):
                gpus = 8 if cluster == "west" else 40 if time >= GROWTH else 24
                gpu_hours += gpus * hours
                cost += gpus * hours * price(cluster, time)
            assert line["gpu_hours"] == pytest.approx(float(gpu_hours))
            assert abs(cents(line["cost"]) - 100 * cost) <= 1


def test_refunds_and_focus_rows_add_up_to_the_amount_due(quarter):
    march = [*quarter.place, "--month", "2026-03", "--refund-infrastructure"]
    statement = ask("statement", *march)
    for line in [*statement["lines"], statement["total"]]:
        assert line["refund"] == line["lost_to_infrastructure_cost"] > 0
        assert cents(line["amount_due"]) == cents(line["cost"]) - cents(line["refund"])
    rows = table("statement", *march, "--focus")
    assert sum(cents(float(row["BilledCost"])) for row in rows) == cents(statement["amount_due"])
    assert Counter(row["ChargeCategory"] for row in rows) == {"Usage": 3, "Credit": 3}
    assert {(row["BillingPeriodStart"], row["BillingPeriodEnd"]) for row in rows} == {
        ("2026-02-28T23:00:00Z", "2026-03-31T22:00:00Z")
    }
    assert all(json.loads(row["Tags"]) == {"team": row["BillingAccountId"]} for row in rows)


def test_incidents_and_predictions_use_the_price_of_their_own_time(quarter, tmp_path):
    incidents = ask("incidents", *quarter.place, "--limit", 1000, "--cluster", "east")["incidents"]
    rates = {round(each["cost"]["money"] / each["cost"]["gpu_hours"], 4) for each in incidents}
    assert rates == {2.4711, 3.1037}

    config = tmp_path / "site.toml"
    future = '{ hardware = "h100", from = 2199-01-01, cost_per_gpu_hour = 99 },'
    config.write_text(SITE.replace("prices = [", "prices = [" + future))
    place = ["--config", config, *quarter.place[2:]]
    job = {"gpus": 2, "candidates": [{"hardware": "h100", "cluster": c} for c in ("east", "west")]}
    options = ask("predict", *place, stdin=lines(job))["options"]
    assert sorted(option["cost_per_hour"] for option in options) == [3.8, 6.2074]


SMALL_SITE = """
time_zone = "UTC"
currency = "USD"
hardware.h100.cost_per_gpu_hour = 2
"""
MARCH, APRIL, MAY = 1772323200, 1775001600, 1777593600


def hour_of(team, start, **fields):
    """8 GPU-hours, for 16.00."""
    usual = {"team": team, "hardware": "h100", "cluster": "east"}
    return finished_job(f"{team}-{start}", started=start, time=start + HOUR, **usual | fields)


@pytest.fixture
def config(tmp_path):
    path = tmp_path / "site.toml"
    path.write_text(SMALL_SITE)
    return path


def costs(rows, *keys):
    return {tuple(row[key] for key in keys): row["cost"] for row in rows}


def test_time_without_a_price_is_never_free(config):
    events = lines(hour_of("a", MARCH), hour_of("a", MARCH + HOUR, hardware="mystery"))
    statement = ask("statement", "--config", config, "--by", "hardware", "-", stdin=events)
    priced, unpriced = statement["lines"]
    assert (priced["cost"], priced["productive_cost"], priced["unreported_cost"]) == (16, None, 16)
    assert (unpriced["gpu_hours"], unpriced["cost"], unpriced["energy_kwh"]) == (8, None, None)
    assert (statement["total"]["cost"], statement["total"]["unpriced_gpu_hours"]) == (16, 8)
    assert statement["unheld_total"] is None


def test_a_closed_month_stays_and_changes_show_once_in_the_next(config, store, tmp_path):
    place = ["--config", config, "--data-dir", store]

    def month(name, *more):
        return ask("statement", *place, "--month", name, *more)

    many = [hour_of("a", MARCH + n) for n in range(200)]  # Enough for several events.
    fleetpulse("ingest", *place, "-", stdin=lines(*many, hour_of("b", MARCH), hour_of("b", APRIL)))
    report, draft = ask("report", *place), month("2026-03")
    issued, by_job = month("2026-03", "--close"), month("2026-03", "--by", "job")
    assert (draft["closed"], issued["closed"], issued["lines"]) == (False, True, draft["lines"])
    assert ask("report", *place) == report
    assert month("2026-04")["adjustments"] == []

    late = [hour_of("b", MARCH + HOUR), hour_of("c", MARCH, cluster="new")]
    fleetpulse("ingest", *place, "-", stdin=lines(*late))
    fleetpulse("rebuild", *place)
    fleetpulse("backup", *place, "--to", tmp_path / "backups")
    place[-1] = tmp_path / "restored"
    fleetpulse("restore", *place, "--from", tmp_path / "backups")
    assert month("2026-03") == month("2026-03", "--close") == issued
    assert month("2026-03", "--by", "job") == by_job
    april = month("2026-04", "--close")
    assert costs(april["adjustments"], "month", "team") == {
        ("2026-03", "b"): 16,
        ("2026-03", "c"): 16,
    }
    assert (april["total"]["cost"], april["amount_due"]) == (16, 48)
    assert month("2026-04", "--team", "b")["amount_due"] == 32
    rows = fleetpulse("statement", *place, "--month", "2026-04", "--csv").stdout.splitlines()
    billed = [(row["adjusts_month"], float(row["amount_due"])) for row in csv.DictReader(rows)]
    assert billed == [("", 16), ("2026-03", 16), ("2026-03", 16)]
    assert month("2026-05")["adjustments"] == []

    config.write_text(SMALL_SITE.replace("= 2", "= 1.5"))
    assert month("2026-04") == april
    assert costs(month("2026-05")["adjustments"], "month", "team") == {
        ("2026-03", "a"): -800,
        ("2026-03", "b"): -8,
        ("2026-03", "c"): -4,
        ("2026-04", "b"): -4,
    }
    year = ask("statement", *place, "--from", "2026-01-01", "--to", "2027-01-01")
    assert year["amount_due"] == 204 * 8 * 1.5
    elsewhere = ["--month", "2026-03", "--time-zone", "Asia/Tokyo"]
    assert "zone UTC" in fleetpulse("statement", *place, *elsewhere, status=1).stderr


def test_a_month_is_not_closed_without_its_prices(config, store):
    fleetpulse("ingest", "--data-dir", store, "-", stdin=lines(hour_of("a", MARCH)))
    close = ["statement", "--data-dir", store, "--month", "2026-03", "--close"]
    assert "has a price" in fleetpulse(*close, status=2).stderr
    assert ask(*close, "--config", config)["total"]["cost"] == 16


def test_a_job_that_moves_to_its_cluster_after_closing_is_not_billed_twice(config, store):
    place = ["--config", config, "--data-dir", store]
    job = hour_of("a", MARCH)
    fleetpulse("ingest", *place, "-", stdin=lines(job | {"cluster": None}))
    march = ["statement", *place, "--month", "2026-03", "--by", "cluster"]
    assert costs(ask(*march, "--close")["lines"], "cluster") == {("default",): 16}
    fleetpulse("ingest", *place, "-", stdin=lines(job))
    assert costs(ask(*march)["lines"], "cluster") == {("default",): 16}
    april = ask("statement", *place, "--month", "2026-04", "--by", "cluster")
    assert costs(april["adjustments"], "cluster") == {("default",): -16, ("east",): 16}


def test_a_closing_counts_once_it_is_whole_and_the_earliest_wins(config, run):
    daemon = run("--config", config)

    def send(*events):
        count = daemon.total("events_total") + len(events)
        assert daemon.json("/v1/events", lines(*events))["rejected"] == 0
        daemon.wait_for_events(count)
        return daemon.json("/v1/statement?month=2026-03")

    send(*(hour_of("a", MARCH + n) for n in range(300)))
    first = daemon.json("/v1/statement/closing?month=2026-03")["events"]
    send(hour_of("b", MARCH))
    second = daemon.json("/v1/statement/closing?month=2026-03")["events"]
    assert not send(*(part | {"time": APRIL} for part in first[1:]))["closed"]
    assert send(*(part | {"time": MAY} for part in second))["total"]["cost"] == 301 * 16
    assert send(first[0] | {"time": APRIL})["total"]["cost"] == 300 * 16
    garbled = first[0] | {"time": MARCH, "statement_parts": 1, "statement_text": "[1]"}
    assert send(garbled)["total"]["cost"] == 300 * 16


@pytest.mark.parametrize("mode", [[], ["--sharded"]])
def test_a_closing_travels_through_kafka(topics, launch, tmp_path, mode):
    name = topics.jobs.removesuffix("-jobs")
    topics.configure(f'[hardware.h100]\ncost_per_gpu_hour = 2\n[sharding]\nname = "{name}"\n')
    topics.configure("shards = 2\n")
    topics.send("-", stdin=lines(*(hour_of("a", MARCH, cluster=each) for each in "wxyz")))

    def start(folder):
        daemon = launch("run", *mode, "--config", topics.config, "--data-dir", tmp_path / folder)
        eventually(daemon.is_ready)
        return daemon

    def march(daemon):
        return daemon.json("/v1/statement?month=2026-03")

    first = start("first")
    eventually(lambda: march(first)["total"]["cost"] == 64)
    issued = ask("statement", "--url", first.url, "--month", "2026-03", "--close")
    topics.send("-", stdin=lines(hour_of("b", MARCH, cluster="w")))
    first.stop()
    second = start("second")
    eventually(lambda: second.json("/v1/statement?month=2026-04")["amount_due"] == 16)
    eventually(lambda: march(second) == issued)
    assert issued["closed"]


@pytest.mark.parametrize(
    ("args", "complaint"),
    [
        (["--month", "2026-13"], "is not a month"),
        (["--month", "2026-03", "--to", "2026-04-01"], "not both"),
        (["--by", "teem"], "team"),
        (["--close"], "needs --month"),
        (["--close", "--month", "2099-01"], "has not ended"),
        (["--close", "--month", "2026-03", "--team", "a"], "excludes"),
        (["--csv", "--table", "line"], "lines"),
    ],
)
def test_mistakes_are_named(quarter, args, complaint):
    assert complaint in fleetpulse("statement", *quarter.place, *args, status=2).stderr


@pytest.mark.parametrize(
    ("setting", "complaint"),
    [
        ('currency = "euro"', "three capitals"),
        ('prices = [{hardware = "h100"}]', "needs both"),
        ('prices = [{hardware = "a", cost_per_gpu_hour = 1, form = 2026-01-01}]', "form"),
        (
            'prices = [{hardware = "a", cost_per_gpu_hour = 1},'
            ' {hardware = "A", cost_per_gpu_hour = 2}]',
            "second price",
        ),
        ("electricity = [{from = 2026-01-01}]", "cost_per_kwh"),
        ("clusters.a.availability_credits = [{below = 0.9, credit_ratio = 1}]", "target"),
    ],
)
def test_mistakes_in_prices_are_named(config, setting, complaint):
    config.write_text(setting)
    assert complaint in fleetpulse("check-config", config, status=2).stderr


def test_fair_share_weighs_each_hour_at_its_own_price(config):
    dearer = 'prices = [{hardware = "b200", from = 2026-03-01T01:30:00, cost_per_gpu_hour = 6}]'
    config.write_text(f'{SMALL_SITE}{dearer}\nshare.reference_hardware = "h100"\n')
    events = lines(*(hour_of("a", MARCH + n * HOUR, hardware="b200") for n in range(3)))
    [team] = ask("share", "--config", config, "-", stdin=events)["teams"]
    assert team["received_gpu_hours"] == pytest.approx(12 + 12 * 3)


def test_names_stay_text_in_spreadsheets_and_pages(config):
    team = '=1+1,"<script>'
    place, events = ["statement", "--config", config, "-"], lines(hour_of(team, MARCH))
    assert [row["team"] for row in table(*place, "--csv", stdin=events)] == ["'" + team]
    assert table(*place, "--focus", stdin=events)[0]["BillingAccountId"] == "'" + team
    page = fleetpulse(*place, "--html", "-", stdin=events).stdout
    assert "&lt;script&gt;" in page
    assert "<script" not in page


def node_events():
    """Four nodes for 100 hours."""

    def at(hour, event, node, **fields):
        return {
            "type": event,
            "time": MARCH + hour * HOUR,
            "cluster": "east",
            "node": node,
        } | fields

    for n in range(1, 5):
        yield at(0, "node.state", f"n{n}", state="up", gpus=8, hardware="h100")
    yield hour_of("a", MARCH + 9 * HOUR, nodes="n1", state="failed", cluster="east")
    yield at(10, "gpu.fault", "n1", xid=79, message="fell off the bus")
    yield at(30, "gpu.repaired", "n1")
    yield hour_of("b", MARCH + 39 * HOUR, nodes="n[2-3]", state="node_fail")
    yield at(40, "node.state", "n2", state="down", reason="not responding")
    yield at(45, "node.state", "n2", state="up")
    yield at(50, "node.state", "n3", state="down")
    yield at(60, "node.maintenance", "n3", kind="firmware", duration_s=10 * HOUR)
    yield at(62, "node.state", "n3", state="up")
    yield at(97, "gpu.fault", "n4", xid=48)
    yield at(100, "gpu.fault", "n1", xid=13)


@pytest.mark.parametrize(
    ("terms", "credit"),
    [
        ("availability_target = 0.9", 0),
        ("availability_target = 0.99", (240 - 31.2) * 2),
        (
            "availability_target = 0.99\n"
            "availability_credits = [{below = 0.99, credit_ratio = 0.1},"
            "{below = 0.95, credit_ratio = 0.25}, {below = 0.9, credit_ratio = 1}]",
            3200 * 2 * 0.25,
        ),
        ("", None),
    ],
)
def test_availability_keeps_planned_work_apart_and_names_the_jobs_stopped(config, terms, credit):
    config.write_text(f"{SMALL_SITE}[clusters.east]\n{terms}\n")
    answer = ask("availability", "--config", config, "-", stdin=lines(*node_events()))
    [east] = answer["clusters"]
    assert (east["downtime_gpu_hours"], east["planned_gpu_hours"]) == (240, 80)
    assert east["availability"] == pytest.approx(1 - 240 / 3120)
    assert east["credit"] == pytest.approx(credit)
    assert {node["node"]: node["availability"] for node in answer["nodes"]} == pytest.approx(
        {"n1": 0.8, "n2": 0.95, "n3": 88 / 90, "n4": 0.97}
    )
    assert [
        (each["node"], each["hours"], each["planned"], each["reason"], each["jobs"])
        for each in answer["outages"]
    ] == [
        ("n1", 20, False, "fell off the bus", [f"a-{MARCH + 9 * HOUR}"]),
        ("n2", 5, False, "not responding", [f"b-{MARCH + 39 * HOUR}"]),
        ("n3", 10, True, "firmware", []),
        ("n3", 2, False, None, []),
        ("n4", 3, False, None, []),
    ]
    assert (answer["outages"][0]["fault"]["xid"], answer["outages"][-1]["to"]) == (79, None)


def test_availability_is_unknown_without_a_feed_of_nodes():
    [east] = ask("availability", "-", stdin=lines(hour_of("a", MARCH, nodes="n1")))["clusters"]
    assert (east["availability"], east["downtime_gpu_hours"]) == (None, None)


@pytest.mark.parametrize("name", ["incidents", "nodes"])
def test_a_table_has_a_row_for_each_item_and_the_same_columns_when_empty(quarter, name):
    items, rows = ask(name, *quarter.place)[name], table(name, *quarter.place, "--csv")
    assert items
    assert [float(row["cost_money"]) for row in rows] == [each["cost"]["money"] for each in items]
    empty = fleetpulse(name, "--csv", "-").stdout
    assert set(empty.strip().split(",")) <= rows[0].keys()
    assert "cost_money" in empty


def test_inner_lists_and_plain_figures_are_tables_too(quarter):
    incidents = ask("incidents", *quarter.place)["incidents"]
    rows = table("incidents", *quarter.place, "--csv", "--table", "incidents.jobs")
    assert [(row["cluster"], row["job"]) for row in rows] == [
        (incident["cluster"], job["job"]) for incident in incidents for job in incident["jobs"]
    ]
    [summary] = table("statement", *quarter.place, "--csv", "--table", "summary")
    assert float(summary["total_cost"]) == ask("statement", *quarter.place)["total"]["cost"]

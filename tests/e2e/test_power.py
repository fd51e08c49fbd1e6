"""The rack file, `power` and `plan power`, as a facilities engineer uses them."""

import json
import re

import pytest
from harness import ROOT, assert_agrees, assert_promtool_accepts, fleetpulse, lines, report

START = 1772359200
BOARDS = """
boards.msb-1 = { limit_watts = 500_000 }
boards.msb-2 = { limit_watts = 500_000 }
"""
RACKS = """rack,board,kind,gpus,watts,nodes,pinned
c1,msb-1,compute,100,200000,"gpu[01-02,05]",
c2,msb-2,compute,100,200000,gpu[03-04],
s1,msb-1,service,,60000,,
s2,msb-1,service,,40000,,
s3,msb-1,service,,20000,,yes
"""
SPREADSHEET = (
    "Hall A;;;;;;\r\n\r\nRack;Switchboard;Kind;GPUs;Power (kW);Nodes;Pinned;Owner\r\n"
    "c1;msb-1;Compute;100;200,0;gpu[01-02,05];;Zoë\r\nc2;msb-2;Compute;100;200,0;gpu[03-04];;\r\n"
    "s1;msb-1;Service;;60,0;;no;\r\ns2;msb-1;Service;0;40000 W;;;\r\n"
    "s3;msb-1;Service;;20;;TRUE;\r\n;;;;;;;\r\nTotal;;;200;520;;;\r\n"
)


@pytest.fixture
def site(tmp_path):
    """Writes a configuration and its rack file, and gives the option that names them."""

    def write(racks=RACKS, boards=BOARDS, encoding="utf-8"):
        (tmp_path / "racks.csv").write_bytes(racks.encode(encoding))
        (tmp_path / "site.toml").write_text(f'[clusters.default]\nracks = "racks.csv"{boards}')
        return "--config", tmp_path / "site.toml"

    return write


def plan(*args, stdin=""):
    return json.loads(fleetpulse("plan", "power", "--json", *args, stdin=stdin).stdout)


def readings(board, watts_at, seconds):
    return [
        {"type": "power.reading", "time": START + at, "board": board, "watts": watts_at(at)}
        for at in seconds
    ]


def checkpointing_hall():
    """Two hours, with one spike on msb-2, and a dip on msb-1 while `big` checkpoints."""
    job = {"type": "job.started", "time": START, "gpus": 16}
    checkpoint = {"type": "job.checkpoint", "job": "big", "step": 9, "duration_s": 20}
    return lines(
        job | {"job": "big", "nodes": "gpu[02-03]"},
        job | {"job": "elsewhere", "nodes": "gpu04"},
        {"type": "job.resumed", "time": START + 60, "job": "big", "step": 0},
        checkpoint | {"time": START + 7110},
        *readings("msb-1", lambda at: 100_000 if at == 7100 else 320_000, range(0, 7200, 20)),
        *readings("msb-2", lambda at: 510_000 if at == 600 else 200_000, range(0, 7200, 60)),
    )


def test_a_plan_needs_only_the_rack_file_however_it_was_saved(site):
    expected = {
        "moves": [{"rack": "s1", "from": "msb-1", "to": "msb-2"}],
        "before": {"stranded_watts": 120_000, "gpu_raise_watts": 1550},
        "after": {"stranded_watts": 0, "gpu_raise_watts": 2150},
        "bound": {"stranded_watts": 0, "gpu_raise_watts": 2150},
        "optimal": True,
    }
    assert_agrees(plan(*site()), expected)
    assert plan(*site(SPREADSHEET, encoding="utf-16")) == plan(*site())
    assert "1 move frees 120 kW" in fleetpulse("plan", "power", *site()).stdout


def test_pins_positions_budgets_and_derating_bind_a_plan(site):
    assert [move["rack"] for move in plan(*site(), "--pin", "s1")["moves"]] == ["s2"]
    assert plan(*site(), "--max-moves", 0)["moves"] == []
    assert plan(*site(boards=BOARDS.replace("}", ", free_positions = 0 }")))["moves"] == []
    assert plan(*site(boards="\nderating = 0.8" + BOARDS))["before"]["gpu_raise_watts"] == 600
    assert "'s9'" in fleetpulse("plan", "power", *site(), "--pin", "s9", status=2).stderr


def test_what_ifs_say_whether_there_is_room_and_where(site):
    def fits(*args):
        what_if = plan(*site(), *args)["what_if"]
        return what_if["fits_before"], what_if["fits_after"]

    assert fits("--raise-watts", 1550) == (True, True)
    assert fits("--raise-watts", 2150) == (False, True)
    assert fits("--raise-watts", 2151) == (False, False)
    assert fits("--add-racks", 1, "--board", "msb-1") == (False, True)
    assert [board["new_racks"] for board in plan(*site(), "--add-racks", 1)["boards"]] == [0, 1]


def test_a_plan_has_room_exactly_up_to_the_shipped_alert(site):
    alerts = (ROOT / "dashboards" / "prometheus" / "alerts.yml").read_text()
    share = float(re.search(r"switchboard_peak_load:ratio > ([\d.]+)", alerts)[1])

    def fits(watts):
        new_rack = "--add-racks", 1, "--board", "msb-2", "--rack-watts", watts
        return plan(*site(), *new_rack)["what_if"]["fits_before"]

    room = round(share * 500_000) - 200_000
    assert (fits(room), fits(room + 1)) == (True, False)


NESTED_BOARDS = """
boards.main = { limit_watts = 1_000_000 }
boards.msb-1 = { limit_watts = 400_000, parent = "main" }
boards.msb-2 = { limit_watts = 700_000, parent = "main" }
"""


def test_a_plan_keeps_to_the_limits_of_a_board_and_of_those_below_it(site):
    nested = site(boards=NESTED_BOARDS)
    expected = {
        "before": {"gpu_raise_watts": 600, "tightest_board": "msb-1", "stranded_watts": 310_000},
        "after": {"gpu_raise_watts": 1600},
        "boards": [{"gpus": 200, "after": {"load_watts": 520_000}}, {}, {"parent": "main"}],
    }
    assert_agrees(plan(*nested), expected)
    # msb-2 alone could take 465 kW more, but main only 430 kW.
    for watts, fits in ((430_000, True), (440_000, False)):
        found = plan(*nested, "--add-racks", 1, "--rack-watts", watts)
        assert found["what_if"]["fits_after"] == fits
        assert [board["new_racks"] for board in found["boards"]] == [0, 0, 1]


def test_a_plan_says_which_caps_give_the_most_work(site):
    def capped_run(cap):
        """On a simulated GPU that keeps 95% of its speed at 490 W, and little below that."""
        speed = {700: 1, 560: 0.97, 490: 0.95, 420: 0.6, 350: 0.4}[cap]
        hours = 1000 if cap == 700 else 0.1
        return {
            "type": "job.ended",
            "job": f"at-{cap}",
            "state": "completed",
            "started": START - 3600 * hours,
            "time": START,
            "workload": "llm",
            "hardware": "h100",
            "gpus": 8,
            "throughput": 100 * speed,
            "power_limit_watts": cap,
            "gpu_watts": cap,
        }

    racks = "rack,board,kind,gpus,watts\nc1,msb-1,compute,500,500000\nc2,msb-2,compute,400,400000\n"
    assert plan(*site(racks))["caps"] is None
    assumed = plan(*site(racks, '\nhardware = "h100"' + BOARDS))["caps"]
    assert all(step["assumed"] for step in assumed["steps"])

    history = lines(*map(capped_run, (700, 560, 490, 420, 350)))
    caps = plan(*site(racks), "-", stdin=history)["caps"]
    over, under = caps["boards"]
    assert over["with_same_gpus"]["power_limit_watts"] < 700
    assert (under["with_same_gpus"]["power_limit_watts"], under["more_gpus_uncapped"]) == (700, 75)
    for board in (over, under):
        best = board["with_more_gpus"]
        assert (best["power_limit_watts"], best["assumed"]) == (490, False)
        assert best["load_watts"] <= 475_000
        assert board["gpus"] + best["more_gpus"] == pytest.approx(475_000 / (300 + 490), rel=0.02)
    assert (
        "Power caps make room"
        in fleetpulse("plan", "power", *site(racks), "-", stdin=history).stdout
    )


def metered_twice(**parent):
    """A board and the two meters below it, whose loads vary on their own."""
    seconds = range(0, 1200, 60)
    loads = {"x": lambda at: 400_000 - at % 420 * 100, "y": lambda at: 300_000 - at % 300 * 200}
    below = [each | parent for name in loads for each in readings(name, loads[name], seconds)]
    above = readings("a", lambda at: loads["x"](at) + loads["y"](at), seconds)
    return [each | {"limit_watts": 420_000} for each in below] + [
        each | {"limit_watts": 800_000, "gpus": 700} for each in above
    ]


@pytest.mark.parametrize("parent", [{}, {"parent": "a"}])
def test_a_board_is_not_added_to_the_meters_below_it(run, parent):
    daemon = run("--clock", "event")
    daemon.json("/v1/events", lines(*metered_twice(**parent)))
    daemon.wait_for_events(60)
    (power,) = daemon.json("/v1/power")["clusters"]
    child = {"parent": "a", "parent_inferred": not parent, "summed": False}
    figures = {"load_watts": 700_000, "limit_watts": 800_000, "tightest_board": "x"}
    expected = figures | {
        "gpu_raise_watts": 50,
        "stranded_watts": 65_000,
        "boards": [{"parent": None, "summed": True}, child, child],
        "total": {"peak_watts": 700_000},
        "p99": figures,
        "windows": {"24h": figures},
    }
    assert_agrees(power, expected)
    assert daemon.total("cluster_peak_power_watts") < 700_000


def test_meters_past_the_series_limit_are_not_summed_with_their_parent(run):
    daemon = run("--clock", "event")
    pdus = [readings(f"p{n}", lambda at: 1000, [0])[0] | {"parent": "a"} for n in range(250)]
    board = readings("a", lambda at: 250_000, [0])[0] | {"limit_watts": 300_000}
    daemon.json("/v1/events", lines(board, *pdus))
    daemon.wait_for_events(251)
    assert daemon.total("cluster_peak_power_watts") == 250_000
    assert daemon.total("switchboard_power_watts") == 250_000 + 199 * 1000


def test_the_configuration_overrules_the_readings(tmp_path):
    (tmp_path / "site.toml").write_text('[clusters.default]\nboards.x = { parent = "none" }')
    found = report("--config", tmp_path / "site.toml", "-", stdin=lines(*metered_twice()))
    assert found["power"][0]["load_watts"] == 1_400_000


@pytest.mark.parametrize(
    ("racks", "boards", "words"),
    [
        (RACKS + "s4,msb1,service", BOARDS, ":7: rack 's4' is on the unknown board 'msb1'"),
        (
            RACKS + "c3,msb-2,compute,,,gpu05.example.com",
            BOARDS,
            "node 'gpu05.example.com' is in two racks",
        ),
        (RACKS + "s1,msb-2,service", BOARDS, "also on line 4"),
        (RACKS + "c3,msb-2,compute,72,120", BOARDS, "kilowatts"),
        (RACKS.replace("pinned", "pined"), BOARDS, "did you mean 'pinned'"),
        (RACKS, BOARDS.replace("500_000", "500"), "the unit is watts"),
        ("", BOARDS, "no header"),
        (RACKS, NESTED_BOARDS.replace("000 }", '000, parent = "msb-1" }'), "feed itself"),
    ],
)
def test_check_config_names_a_mistake_in_the_topology(site, racks, boards, words):
    complaint = fleetpulse("check-config", *site(racks, boards), status=2).stderr
    assert words in complaint.replace('"', "'")


def test_a_daemon_explains_a_dip_and_sees_past_a_spike(site, run):
    daemon = run(*site(), "--clock", "event")
    daemon.json("/v1/events", checkpointing_hall())
    daemon.wait_for_events(484)

    (power,) = daemon.json("/v1/power?board=msb-1&transients=1")["clusters"]
    dip = {"board": "msb-1", "swing_watts": 220_000, "coincided": ["checkpoint"]}
    expected = {
        "gpu_raise_watts": -100,
        "p99": {"stranded_watts": 120_000, "stranded_gpus": 60.0, "tightest_board": "msb-1"},
        "boards": [{"tightest_s": 7140}, {"p99_watts": 200_000, "overloaded_s": 60}],
        "transients": [{"board": None}, dip | {"jobs": [{"job": "big", "gpus": 8}]}],
    }
    assert_agrees(power, expected)
    assert len(power["history"]["time"]) == len(power["boards"][0]["history"]["high_watts"]) == 120
    assert "big checkpoint" in fleetpulse("power", "--url", daemon.url).stdout

    assert daemon.total("switchboard_swing_ratio") == pytest.approx(220 / 320)
    assert_promtool_accepts(daemon.scrape())

    # At P99, msb-2 looks empty, but a rack there would add to its overload at its peak.
    at_p99 = plan("--url", daemon.url, "--load", "p99")
    assert (at_p99["before"]["stranded_watts"], at_p99["moves"]) == (120_000, [])
    assert at_p99 == plan(*site(), "--load", "p99", "-", stdin=checkpointing_hall())


def test_a_report_has_the_detail_when_asked_for_it():
    reading = {"type": "power.reading", "board": "a", "limit_watts": 1000}
    events = lines(*(reading | {"time": 1772359200 + 60 * n, "watts": 500 + n} for n in range(3)))
    assert "total" not in report("-", stdin=events)["power"][0]
    assert report("--detail", "power", "-", stdin=events)["power"][0]["total"]["peak_watts"] == 502

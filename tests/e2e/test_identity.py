"""Which cluster events belong to when they name none, and which nodes are the same."""

import json
from itertools import permutations

import pytest
from harness import environment, eventually, finished_job, fleetpulse, lines, report

START = 1772359200  # 2026-03-01T10:00:00Z
HOUR = 3600
DAY = 24 * HOUR
HEADER = "JobIDRaw|State|Start|End|NodeList|AllocTRES"
ROWS = [
    f"5|COMPLETED|{START - 20 * DAY}|{START - 20 * DAY + HOUR}|gx[011-012]|gres/gpu=16",
    f"6|COMPLETED|{START - 9 * DAY}|{START - 9 * DAY + HOUR}|gx[010-011]|gres/gpu=16",
    f"7|NODE_FAIL|{START}|{START + HOUR}|gx010|gres/gpu=8",
]
SOURCES = {
    "history": "\n".join([HEADER, *ROWS, ""]),
    "poll": f"Cluster|{HEADER}\neast|{ROWS[-1]}\n",
    "kernel": "2026-03-01T10:59:30Z gx010.example.com kernel: NVRM: Xid (PCI:0000:5d:00): 79, x\n",
    "steps": lines(
        *(
            {"type": "job.progress", "job": "7", "time": START + minute * 60, "step": minute}
            for minute in range(5, 60)
        )
    ),
}


def files(folder, texts):
    for name, text in texts.items():
        (folder / name).write_text(text)
    return [folder / name for name in texts]


def hours_by_cluster(answer):
    return {group["key"]: group["gpu_hours"]["allocated"] for group in answer["groups"]}


def assert_all_in_east(answer):
    assert hours_by_cluster(answer) == {"east": 40}
    assert answer["interruptions"]["by_cause"] == {"pcie": 1}
    assert answer["gpu_hours"]["productive"] > 7
    assert answer["notes"] == []


def fault(node, time=START + HOUR - 30, **fields):
    return {"type": "gpu.fault", "node": node, "time": time, "xid": 79} | fields


def failed(job, node, **fields):
    return finished_job(job, nodes=node, state="failed") | fields


def test_files_that_name_no_cluster_join_the_poll_in_any_order(tmp_path):
    answers = [
        report("--by", "cluster", *order) for order in permutations(files(tmp_path, SOURCES))
    ]
    assert_all_in_east(answers[0])
    assert all(answer == answers[0] for answer in answers)


@pytest.mark.parametrize("step", [1, -1])
@pytest.mark.parametrize("last", ["poll", "history"])
def test_imports_join_the_poll_whichever_comes_first(tmp_path, store, step, last):
    paths = sorted(files(tmp_path, SOURCES)[::step], key=lambda path: path.name == last)
    for path in paths * 2:
        fleetpulse("ingest", "--data-dir", store, path)
    assert_all_in_east(report("--data-dir", store, "--by", "cluster"))


@pytest.mark.parametrize("order", ["history kernel steps poll", "poll steps kernel history"])
def test_a_daemon_joins_what_is_posted_or_sent(run, order):
    daemon = run()
    for index, name in enumerate(order.split()):
        if index % 2:
            daemon.json("/v1/events", SOURCES[name])
        else:
            fleetpulse("send", "--url", daemon.url, "-", stdin=SOURCES[name])
    assert_all_in_east(daemon.json("/v1/report?by=cluster"))
    daemon.kill()
    assert_all_in_east(run().json("/v1/report?by=cluster"))


def test_a_daemon_joins_what_comes_by_kafka(run, topics):
    daemon = run("--config", topics.config)
    sent = 0
    for name in ["history", "kernel", "steps", "poll"]:
        sent += topics.send("-", stdin=SOURCES[name])
        daemon.wait_for_events(sent)
    eventually(lambda: hours_by_cluster(daemon.json("/v1/report?by=cluster")) == {"east": 40})
    assert_all_in_east(daemon.json("/v1/report?by=cluster"))


@pytest.mark.parametrize(
    "other",
    [
        {"started": START - 9 * DAY, "time": START - 9 * DAY + HOUR},
        {"nodes": "elsewhere"},
        {"nodes": "gx010", "cluster": "default"},
    ],
    ids=["other times", "other nodes", "says default"],
)
@pytest.mark.parametrize("step", [1, -1])
def test_another_job_with_the_same_id_stays_apart(other, step):
    events = [finished_job("7", cluster="east", nodes="gx010"), finished_job("7", **other)]
    answer = report("-", "--by", "cluster", stdin=lines(*events[::step]))
    assert hours_by_cluster(answer) == {"east": 8, "default": 8}


def test_only_the_episode_that_a_cluster_knows_is_moved():
    old = finished_job("7", started=START - 9 * DAY, time=START - 9 * DAY + 2 * HOUR)
    waited = {"type": "job.submitted", "job": "7", "time": START - HOUR, "gpus": 8}
    events = [old, waited, finished_job("7"), finished_job("7", cluster="east")]
    answer = report("-", "--by", "cluster", stdin=lines(*events))
    assert hours_by_cluster(answer) == {"east": 8, "default": 16}
    assert [group["gpu_hours"]["queued"] for group in answer["groups"]] == [0, 8]


def test_a_node_that_two_clusters_know_is_left_with_a_message(tmp_path, store):
    texts = {name: lines(failed("1", "n1", cluster=name)) for name in ("east", "west")}
    paths = files(tmp_path, texts | {"fault": lines(fault("n1"))})
    for order in permutations(paths):
        answer = report(*order)
        assert answer["interruptions"]["infrastructure"] == 0
        assert "node n1 (east and west)" in answer["notes"][0]
    assert "node n1 (east and west)" in fleetpulse("ingest", "--data-dir", store, *paths).stderr


def test_a_domain_says_which_cluster_a_node_is_in():
    jobs = [failed("1", f"n1.{name}", cluster=name) for name in ("east", "west")]
    answer = report("-", "--by", "cluster", stdin=lines(fault("n1.west"), *jobs))
    blamed = {group["key"]: group["interruptions"]["infrastructure"] for group in answer["groups"]}
    assert blamed == {"east": 0, "west": 1}


def test_a_reading_belongs_to_the_cluster_that_has_its_board(tmp_path):
    (config,) = files(tmp_path, {"site.toml": "[clusters.east.boards.b]\nlimit_watts = 9000\n"})
    reading = {"type": "power.reading", "board": "b", "watts": 5000, "time": START}
    (power,) = report("-", "--config", config, stdin=lines(reading))["power"]
    assert (power["cluster"], power["limit_watts"]) == ("east", 9000)


def test_commands_fall_back_on_slurms_name_for_the_cluster():
    def clusters(*args):
        events = lines(finished_job("a"), finished_job("b", cluster="own"))
        done = fleetpulse("decode", *args, stdin=events, env=environment(SLURM_CLUSTER_NAME="env"))
        return [json.loads(line)["cluster"] for line in done.stdout.splitlines()]

    assert clusters() == ["env", "own"]
    assert clusters("--cluster", "flag") == ["flag", "own"]


@pytest.mark.parametrize(
    ("of_job", "of_fault", "blamed"),
    [
        ("gpu01.east", "gpu01.west", None),
        ("gpu01.east.example.com", "gpu01.west.example.com", None),
        ("gpu01", "gpu01.example.com", "gpu01"),
        ("gpu01.east", "gpu01", "gpu01"),
        ("gpu01.east", "gpu01.EAST.example.com.", "gpu01"),
        ("gpu01.east", "gpu01.localdomain", "gpu01"),
        ("gpu01.east,gpu01.west", "gpu01.west", "gpu01.west"),
        ("gpu01.east,gpu01.west", "gpu01", "gpu01"),
    ],
)
@pytest.mark.parametrize("step", [1, -1])
def test_domains_tell_nodes_apart(store, of_job, of_fault, blamed, step):
    for event in [failed("1", of_job), fault(of_fault)][::step]:
        sent_on = fleetpulse("decode", stdin=lines(event)).stdout
        fleetpulse("ingest", "--data-dir", store, "-", stdin=sent_on)
    done = fleetpulse("incidents", "--data-dir", store, "--json")
    (incident,) = json.loads(done.stdout)["incidents"]
    assert incident["infrastructure"] == bool(blamed)
    assert incident["hostlist"] == blamed


def test_a_bare_name_is_blamed_for_either_domain():
    events = [failed("1", "gpu01"), fault("gpu01.east", START - DAY), fault("gpu01.west")]
    for order in permutations(events):
        assert report("-", stdin=lines(*order))["interruptions"]["infrastructure"] == 1


@pytest.mark.parametrize(("repaired", "down"), [("gpu01.east", 1), ("gpu01", 0), ("gpu01.far", 2)])
def test_a_repair_ends_only_its_own_nodes_fault(repaired, down):
    repair = {"type": "gpu.repaired", "node": repaired, "time": START + 2 * HOUR}
    for order in permutations([fault("gpu01.east"), fault("gpu01.west"), repair]):
        assert report("-", stdin=lines(*order))["faults"]["nodes_down"] == down


def test_racks_keep_domains_apart(tmp_path):
    racks = 'rack,board,gpus,nodes\nr1,b,16,"gpu01.east,gpu02.east"\nr2,b,8,gpu01.west\n'
    site = '[clusters.default]\nracks = "racks.csv"\n[clusters.default.boards.b]\n'
    config, _ = files(tmp_path, {"site.toml": site, "racks.csv": racks})
    events = lines(fault("gpu01.east"), fault("gpu01.west"), fault("gpu02.east"))

    def racks_of(*args):
        done = fleetpulse("nodes", "-", "--config", config, "--json", *args, stdin=events)
        return {node["node"]: node["rack"] for node in json.loads(done.stdout)["nodes"]}

    assert racks_of() == {"gpu01.east": "r1", "gpu01.west": "r2", "gpu02": "r1"}
    assert racks_of("--node", "gpu02.east") == {"gpu02": "r1"}

"""One incident, told by Slurm, journald and Telegraf in their own formats, and by native events."""

import json
import random
import subprocess

import pytest
from harness import PATIENCE_S, lines, report

OWNER = {"jobid": 7312, "cluster": "aster", "username": "u1", "account": "nlp", "job_name": "lm"}
TRES = "cpu=384,node=4,gres/gpu=32,gres/gpu:h100=32"


def jobcomp(start, nodes, end=None, state=None):
    record = OWNER | {"@start": f"2026-03-02T{start}:00", "nodes": nodes, "tres_alloc": TRES}
    return json.dumps(record | {"state": state} | ({"@end": f"2026-03-02T{end}:00"} if end else {}))


def journald(microseconds, message):
    entry = {"__REALTIME_TIMESTAMP": str(microseconds), "_HOSTNAME": "gx010.aster.example"}
    return json.dumps(entry | {"_TRANSPORT": "kernel", "MESSAGE": message})


READINGS = [("2A", 1772461740, 1843.5), ("2B", 1772461740, 1200), ("2A", 1772461800, 1610)]
FEEDS = {
    "slurm": [
        jobcomp("10:00", "gx[008-011]"),
        jobcomp("10:00", "gx[008-011]", "14:30", "FAILED"),
        jobcomp("14:36", "gx[008-009,011-012]"),
        jobcomp("14:36", "gx[008-009,011-012]", "16:06", "COMPLETED"),
    ],
    "journal": [
        journald(1772461700000000, "usb 1-1: new high-speed USB device number 2 using xhci_hcd"),
        journald(1772461781120000, "NVRM: Xid (PCI:0000:5d:00): 79, GPU has fallen off the bus."),
        journald(1772461781125000, "NVRM: GPU 0000:5d:00.0: GPU has fallen off the bus."),
    ],
    "meters": [
        rf"modbus,name=MSB\ {board} active_power_kw={kilowatts} {time}000000000"
        for board, time, kilowatts in READINGS
    ],
}

SACCT = f"""\
JobIDRaw|Cluster|User|Account|State|Start|End|NodeList|AllocTRES|JobName
7312|aster|u1|nlp|FAILED|2026-03-02T10:00:00|2026-03-02T14:30:00|gx[008-011]|{TRES}|lm
7312|aster|u1|nlp|COMPLETED|2026-03-02T14:36:00|2026-03-02T16:06:00|gx[008-009,011-012]|{TRES}|lm
"""

JOB = {"job": "7312", "gpus": 32, "hardware": "h100", "team": "nlp", "user": "u1"}
TWIN = [
    {"type": "job.started", "time": "2026-03-02T10:00:00Z", "nodes": "gx[008-011]"} | JOB,
    {"type": "gpu.fault", "time": 1772461781.12, "node": "gx010", "gpu": "0000:5d:00", "xid": 79},
    {"type": "job.ended", "time": "2026-03-02T14:30:00Z", "state": "failed"} | JOB,
    {"type": "job.started", "time": "2026-03-02T14:36:00Z", "nodes": "gx[008-009,011-012]"} | JOB,
    {"type": "job.ended", "time": "2026-03-02T16:06:00Z", "state": "completed"} | JOB,
    *(
        {"type": "power.reading", "time": time, "board": f"MSB {board}", "watts": kilowatts * 1000}
        for board, time, kilowatts in READINGS
    ),
]

SITE = """
[clusters.aster.boards]
"MSB 2A" = { limit_watts = 2_000_000, gpus = 1000 }
"MSB 2B" = { limit_watts = 2_000_000, gpus = 1000 }
"""


@pytest.fixture
def site(tmp_path):
    path = tmp_path / "site.toml"
    path.write_text(SITE)
    return path


@pytest.fixture
def twin(site):
    events = lines(*(event | {"cluster": "aster"} for event in TWIN))
    expected = report("--config", site, "--by", "team", "-", stdin=events)
    assert expected["gpu_hours"]["allocated"] == 192
    assert expected["interruptions"]["by_cause"] == {"pcie": 1}
    assert expected["power"][0]["stranded_watts"] == 643_500
    return expected


@pytest.mark.parametrize("seed", range(5))
def test_files_in_any_order_give_the_report_of_the_twin(site, twin, tmp_path, seed):
    shuffled = random.Random(seed).sample
    files = []
    for name, messages in shuffled(sorted(FEEDS.items()), len(FEEDS)):
        files.append(tmp_path / name)
        files[-1].write_text("\n".join(shuffled(messages, len(messages))))
    assert report("--config", site, "--set", "cluster=aster", "--by", "team", *files) == twin


def test_topics_give_it_too_and_importing_sacct_over_them_changes_nothing(twin, topics, run):
    names = {feed: f"{topics.jobs}-{feed}" for feed in FEEDS}
    tables = "".join(f'[topics.{name}]\ncluster = "aster"\n' for name in names.values())
    topics.configure(SITE + tables)
    for feed, messages in FEEDS.items():
        command = ["kcat", "-P", "-b", topics.brokers, "-t", names[feed]]
        backwards = "\n".join(reversed(messages))
        subprocess.run(command, input=backwards, text=True, check=True, timeout=PATIENCE_S)

    daemon = run("--config", topics.config)
    live_events = sum(map(len, FEEDS.values())) - 1
    daemon.wait_for_events(live_events)
    assert daemon.json("/v1/report?by=team") == twin

    daemon.wait_for_events(live_events + topics.send("-", stdin=SACCT))
    assert daemon.json("/v1/report?by=team") == twin
    assert daemon.json("/v1/rejected")["total"] == 0


def test_a_report_on_one_job_reads_a_training_log_as_that_jobs():
    log = "".join(
        f"[2026-03-02 14:{minute}0:00] iteration {minute}00/ 900 |"
        " elapsed time per iteration (ms): 6000.0 |\n"
        for minute in (1, 2)
    )
    assert report("--job", "lm", "-", stdin=log)["attempts_without_gpus"] == 1

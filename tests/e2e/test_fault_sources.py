"""Faults as the kernel, NVSentinel and dcgm-exporter tell them, through to the report."""

import os
import re
import shutil
import socket
import subprocess
import time

import pytest
from harness import PATIENCE_S, ROOT, eventually, finished_job, lines, report

FAILED_JOB = lines(
    finished_job(
        1,
        started="2026-03-02T10:00:00Z",
        time="2026-03-02T14:30:00Z",
        state="failed",
        nodes="gx011",
    )
)
OFF_THE_BUS = "NVRM: Xid (PCI:0000:5d:00): 79, GPU has fallen off the bus."


def kernel(text, clock="14:29:41"):
    return f"2026-03-02T{clock}Z gx011.east.example kernel: {text}\n"


def gauge(*codes, address="00000000:5D:00.0"):
    """Samples 30 seconds apart, from 14:29:30."""
    sample = {"name": "DCGM_FI_DEV_XID_ERRORS"}
    sample["labels"] = {"Hostname": "gx011", "pci_bus_id": address}
    return lines(
        *(
            sample | {"timestamp": 1772461770 + 30 * index, "value": str(code)}
            for index, code in enumerate(codes)
        )
    )


def health(check, clock, **fields):
    event = {"nodeName": "gx011", "checkName": check, "generatedTimestamp": f"2026-03-02T{clock}Z"}
    return lines(event | fields)


def tally(figures):
    return figures["faults"]["count"], figures["interruptions"]["by_cause"]


def outcome(feed, *args):
    return tally(report(*args, "-", stdin=FAILED_JOB + feed))


def test_a_gauge_that_keeps_its_code_is_one_fault_and_none_if_it_began_so():
    assert outcome(gauge(0, 31, 31, 31, 31))[0] == 1
    assert outcome(gauge(31, 31, 31))[0] == 0


def test_the_first_xid_of_an_incident_is_its_cause():
    feed = kernel("NVRM: Xid (PCI:0000:2a:00): 62, 0000aaaa 0000bbbb")
    feed += kernel("NVRM: Xid (PCI:0000:2a:00): 45, pid=880, name=trainer, Ch 10", "14:29:42")
    assert outcome(feed + gauge(0, 45, address="00000000:2A:00.0")) == (2, {"gpu": 1})


def test_three_reporters_of_one_fault_count_once():
    entities = [{"entityType": "PCI", "entityValue": "0000:5d:00"}]
    sentinel = health("SysLogsXIDError", "14:29:55", errorCode=["79"], entitiesImpacted=entities)
    assert outcome(kernel(OFF_THE_BUS) + sentinel + gauge(0, 79)) == (1, {"pcie": 1})


def test_a_storm_is_one_fault_and_one_interruption():
    text = "NVRM: Xid (PCI:0000:5d:00): 95, pid=4410, name=trainer, Uncontained: LTC TAG"
    storm = "".join(kernel(text, f"14:29:{copy / 100:05.2f}") for copy in range(5000))
    assert outcome(storm) == (1, {"memory": 1})


@pytest.mark.parametrize(("detail", "count"), [("Fatal XC0 i1", 0), ("Nonfatal XC0 i0", 1)])
def test_injected_and_nonfatal_errors_are_not_to_blame_whatever_the_gauge_says(detail, count):
    line = kernel(f"NVRM: Xid (PCI:0000:5d:00): 149, NETIR_LINK_EVT {detail} Link 04 (0x1 0x0)")
    assert outcome(line) == (count, {"software": 1})
    assert outcome(line + gauge(0, 149))[1] == {"software": 1}


def test_a_sites_xid_table_applies_to_kernel_lines(tmp_path):
    config = tmp_path / "site.toml"
    config.write_text('[xids]\n79 = { category = "power" }\n')
    assert outcome(kernel(OFF_THE_BUS), "--config", config) == (1, {"power": 1})


@pytest.mark.parametrize(("check", "down"), [("GpuThermalWatch", 1), ("SysLogsXIDError", 0)])
def test_only_the_right_check_repairs_a_fault(check, down):
    feed = kernel(OFF_THE_BUS) + health(check, "14:50:00", isHealthy=True)
    faults = report("-", stdin=feed)["faults"]
    assert (faults["nodes_down"], faults["repairs"]) == (down, 1 - down)


def test_kafkas_time_puts_the_blame_right_where_dmesg_is_hours_off(topics, run):
    """kcat dates the record now, so the job is one that has just failed."""
    faults = topics.jobs.replace("jobs", "faults")
    topics.configure(f'[topics.{faults}]\nnode = "gx011"\ntime_source = "kafka"\n')
    subprocess.run(
        ["kcat", "-P", "-b", topics.brokers, "-t", faults],
        input=f"[Mon Mar  2 05:10:00 2026] {OFF_THE_BUS}\n",
        text=True,
        check=True,
        timeout=PATIENCE_S,
    )
    now = time.time()
    job = finished_job(1, started=now - 3600, time=now, state="failed", nodes="gx011")
    topics.send("-", stdin=lines(job))
    daemon = run("--config", topics.config)
    daemon.wait_for_events(2)
    assert tally(daemon.json("/v1/report")) == (1, {"pcie": 1})


@pytest.fixture
def kernel_log(topics, tmp_path):
    """A socket into rsyslog, which runs with the documented configuration."""
    program = os.environ.get("FLEETPULSE_RSYSLOGD") or shutil.which("rsyslogd")
    if not program:
        pytest.skip("install rsyslog-kafka, or set FLEETPULSE_RSYSLOGD")
    documented = re.search(r"```rsyslog\n(.*?)```", (ROOT / "docs/faults.md").read_text(), re.S)[1]
    inlet, config = tmp_path / "log", tmp_path / "rsyslog.conf"
    config.write_text(
        'module(load="imuxsock" SysSock.Use="off")\n'
        f'input(type="imuxsock" Socket="{inlet}" UseSpecialParser="off" ParseHostname="on"\n'
        '      IgnoreTimestamp="off" UseSysTimeStamp="off")\n'
        + documented.replace("kafka-1:9092", topics.brokers).replace(
            "gpu-faults", topics.jobs.replace("jobs", "faults")
        )
    )
    with (
        subprocess.Popen([program, "-n", "-iNONE", "-f", config]) as rsyslog,
        socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as sender,
    ):
        try:
            eventually(inlet.exists)
            sender.connect(str(inlet))
            yield sender
        finally:
            rsyslog.kill()


def test_rsyslog_carries_a_fault_to_the_daemon(kernel_log, topics, run):
    for text in (
        "eth0: link up",
        OFF_THE_BUS,
        "NVRM: The NVIDIA GPU 0000:2a:00.0\nNVRM: (PCI ID: 10de:2330) installed in this system has"
        "\nNVRM: fallen off the bus and is not responding to commands.",
    ):
        kernel_log.send(("<4>" + kernel(f"[ 8123.004211] {text}")).encode())
    topics.send("-", stdin=FAILED_JOB)
    daemon = run("--config", topics.config)
    daemon.wait_for_events(3)
    assert tally(daemon.json("/v1/report")) == (2, {"pcie": 1})
    assert daemon.total("events_rejected_total") == 0

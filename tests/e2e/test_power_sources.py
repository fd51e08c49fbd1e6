"""One hour of two switchboards, as each meter and spreadsheet tells it."""

import gzip
import json
from datetime import UTC, datetime

import pytest
from harness import fleetpulse, lines, report

BOARDS = ("msb-1", "msb-2")
TIMES = range(1770992000, 1770995600, 60)
CONFIG = """
[clusters.default]
boards.msb-1 = { limit_watts = 3_000_000 }
boards.msb-2 = { limit_watts = 3_000_000 }
"""


def kilowatts(time, board):
    return 1000.5 + time % 977 + 300 * BOARDS.index(board)


READINGS = [(time, board, kilowatts(time, board)) for time in TIMES for board in BOARDS]


def spell(time, layout):
    return datetime.fromtimestamp(time, UTC).strftime(layout)


def native(time, board, kw):
    return lines({"type": "power.reading", "time": time, "board": board, "watts": kw * 1000})


def line_protocol(time, board, kw):
    return f"modbus,host=c,name={board} active_power_kw={kw},l1_kw=9,trips=0i {time * 10**9}\n"


def telegraf_json(time, board, kw):
    return lines({"name": "m", "tags": {"board": board}, "fields": {"kw": kw}, "timestamp": time})


def adapter(time, board, kw):
    sample = {"name": "load_watts", "labels": {"board": board}, "value": str(kw * 1000)}
    return lines(sample | {"timestamp": spell(time, "%FT%TZ")})


def redfish(time, board, kw):
    circuit = {"@odata.type": "#Circuit.v1_9_0.Circuit", "Context": board, "Timestamp": time}
    return lines(
        circuit | {"Id": "A", "CircuitType": "Mains", "PowerWatts": {"Reading": kw * 1000}},
        circuit | {"Id": "A", "CircuitType": "Branch", "PowerWatts": {"Reading": 5}},
    )


def told_by(producer):
    return "".join(producer(*reading) for reading in READINGS)


@pytest.fixture
def report_of(tmp_path):
    config = tmp_path / "boards.toml"
    config.write_text(CONFIG)

    def run(content, *args):
        path = tmp_path / "input"
        path.write_bytes(content)
        return report("--config", config, *args, path)

    return run


@pytest.fixture
def twin(report_of):
    expected = report_of(told_by(native).encode())
    assert "msb-2" in json.dumps(expected)
    return expected


@pytest.mark.parametrize("producer", [line_protocol, telegraf_json, adapter, redfish])
def test_each_producer_gives_the_report_of_its_native_twin(report_of, twin, producer):
    assert report_of(told_by(producer).encode()) == twin


def test_a_european_workbook_saved_as_text_and_compressed(report_of, twin):
    rows = ["Halle 1", "", "Datum;Uhrzeit;msb-1 (kW);msb-2 (kW)"]
    for time in TIMES:
        cells = [str(kilowatts(time, board)).replace(".", ",") for board in BOARDS]
        rows.append(";".join([spell(time, "%d.%m.%Y;%T"), *cells]))
    content = gzip.compress("\r\n".join(rows).encode("utf-16"))
    assert report_of(content, "--map", "time=Datum+Uhrzeit") == twin


def test_an_american_export_with_its_own_headings(report_of, twin):
    rows = [f'{spell(time, "%D %r")},{board},"{kw:,}"' for time, board, kw in READINGS]
    content = "\n".join(["When,Panel,Demand", *rows]).encode()
    columns = ["--map", "time=When", "--map", "board=Panel", "--map", "watts=Demand"]
    assert report_of(content, *columns, "--set", "power.unit=kW") == twin


def test_an_ambiguous_date_is_refused_until_its_order_is_set():
    table = "time,msb-1 (kW)\n01/02/2026 10:00,900\n"
    assert "date_order" in fleetpulse("decode", "-", stdin=table, status=3).stderr
    decoded = fleetpulse("decode", "--set", "date_order=dmy", "-", stdin=table)
    assert json.loads(decoded.stdout)["watts"] == 900_000

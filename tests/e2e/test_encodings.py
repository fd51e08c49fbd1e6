"""Bodies that are compressed, or in a schema registry's frame."""

import gzip
import json

import pytest
from harness import finished_job, lines

GZIP = {"Content-Encoding": "gzip"}
EVENT = lines(finished_job("a"))


def counts(answer):
    return answer["accepted"], answer["rejected"]


def test_gzip_is_read_on_every_route_that_takes_a_body(run):
    daemon = run()
    assert counts(daemon.json("/v1/events", gzip.compress(EVENT.encode()), GZIP)) == (1, 0)
    request = json.dumps({"model": "m", "prompt_tokens": 1, "candidates": ["h100"]}).encode()
    for route in ("/v1/predict", "/v1/predict/inference"):
        packed = gzip.compress(request)
        assert daemon.json(route, packed, GZIP)["options"][0]["hardware"] == "h100"
        assert "cut short" in daemon.json(route, packed[:-9], GZIP, status=400)["detail"]

    for route in ("/v1/events", "/v1/predict", "/v1/predict/inference"):
        assert "is not" in daemon.json(route, EVENT, GZIP, status=400)["detail"]
        status, headers, text = daemon.request(route, EVENT, {"Content-Encoding": "br"})
        assert (status, headers["Accept-Encoding"]) == (415, "gzip")
        assert "'br' is not read" in text


def test_a_body_that_fails_its_gzip_checksum_gives_no_figure(run):
    stored = gzip.compress(EVENT.encode(), compresslevel=0)
    assert counts(run().json("/v1/events", stored.replace(b'"gpus": 8', b'"gpus": 9'))) == (0, 1)


def framed(schema_id, content):
    return b"\0" + schema_id.to_bytes(4) + content


def test_json_in_a_schema_registrys_frame_is_read_once(run):
    daemon = run()
    # Among these are a line break, a brace, and what would begin UTF-32 and UTF-16.
    for schema_id in (1, 10, 123, 0x7B00, 100_001, 0x7B002200):
        assert counts(daemon.json("/v1/events", framed(schema_id, EVENT.encode()))) == (1, 0)
    for text in ("utf-16-be", "utf-32-be"):
        assert counts(daemon.json("/v1/events", EVENT.encode(text))) == (1, 0)


@pytest.mark.parametrize(
    "content",
    [b"\x12job.ended\x02a\nHF_TOKEN\n\x10", b"\x00\n\tjob.ended\x12\x01a\nHF_TOKEN"],
    ids=["avro", "protobuf"],
)
def test_a_binary_message_in_such_a_frame_gets_one_rejection(run, content):
    daemon = run()
    assert counts(daemon.json("/v1/events", framed(7, content))) == (0, 1)
    [rejection] = daemon.json("/v1/rejected")["rejected"]
    assert "Avro or Protobuf" in rejection["cause"]
    assert not rejection["text"]

"""What input holds beside its events reaches no answer, log or file of the store."""

import json
import shutil

from harness import ROOT

SECRET = "hf_Zq7xKw3vNp9"


def pod(gpus):
    container = {
        "env": [{"name": "HF_TOKEN", "value": SECRET}],
        "resources": {"limits": {"nvidia.com/gpu": gpus}},
    }
    return json.dumps(
        {
            "kind": "Pod",
            "metadata": {"name": "lm"},
            "spec": {"containers": [container]},
            "status": {"startTime": "2026-03-02T10:00:00Z"},
        }
    )


def files_with_secret(store):
    files = (file for file in store.rglob("*") if file.is_file())
    return [file.name for file in files if SECRET.encode() in file.read_bytes()]


def test_a_posted_pods_environment_is_kept_nowhere(store, run):
    daemon = run("--clock", "event")
    answers = [daemon.json("/v1/events", body) for body in (pod("8"), pod("x"), pod("8")[:-9])]
    assert [answer["accepted"] for answer in answers] == [1, 0, 0]
    rejected = daemon.json("/v1/rejected")
    assert SECRET not in json.dumps([answers, rejected]) + daemon.log()
    daemon.kill()
    assert not files_with_secret(store)

    daemon = run("--clock", "event")
    assert daemon.json("/v1/rejected") == rejected
    assert daemon.json("/v1/report")["attempts"] == 1


def test_what_the_first_release_kept_is_removed(store, run):
    shutil.unpack_archive(ROOT / "tests/stores/secrets/rejected-pod.tar.xz", store)
    assert files_with_secret(store)
    daemon = run()
    rejected = daemon.json("/v1/rejected")
    assert rejected["total"] > 0
    assert SECRET not in json.dumps(rejected)
    assert daemon.stop() == 0
    assert not files_with_secret(store)

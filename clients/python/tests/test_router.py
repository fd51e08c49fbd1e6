"""The router client, and the example that picks a Slurm partition."""

import os
import socket
import threading
import typing
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from harness import PATIENCE_S, eventually
from support import HISTORY, PRICES, finish, wait_for_model

from fleetpulse import BadRequestError, Option, Prediction, Router, UnavailableError, _router

EXAMPLE = Path(__file__).parents[1] / "examples" / "pick_partition.py"
POOLS = {"fast": "h100", "cheap": "a100"}


@pytest.fixture
def trained(run, tmp_path):
    (tmp_path / "prices.toml").write_text('clock = "event"\n' + PRICES)
    daemon = run("--config", tmp_path / "prices.toml")
    daemon.json("/v1/events", HISTORY)
    wait_for_model(daemon)
    return daemon


def test_it_chooses_by_the_objective_and_falls_back_when_nothing_is_known(trained):
    with Router(trained.url, timeout_s=PATIENCE_S) as router:

        def choose(pools=POOLS, **request):
            return router.choose(pools, fallback="any", gpus=8, **request)

        cheapest = choose(workload="ranker")
        assert (cheapest.name, cheapest.fallback_reason) == ("cheap", None)
        assert cheapest.option["throughput"] == pytest.approx(101, rel=0.05)
        best = router.predict(workload="ranker", gpus=8, limit=1)["options"]
        assert [option["hardware"] for option in best] == ["a100"]
        assert choose(workload="ranker", objective="time", total_steps=1000).name == "fast"
        spot = {"hardware": "h100", "cost_per_gpu_hour": 0.5}
        assert choose(POOLS | {"spot": spot}, workload="ranker").name == "spot"

        unknown = choose(workload="new", unit="frames")
        assert (unknown.name, unknown.option) == ("any", None)
        assert "nothing to predict from" in unknown.fallback_reason
        assert "no price" in choose({"old": "v100"}, workload="ranker").fallback_reason
        assert choose(params=1e12, seq_len=4096, unit="tokens").name == "any"
        assert choose({}).name == "any"
        with pytest.raises(BadRequestError, match='did you mean "h100"'):
            choose({"typo": "h1000"})

        prediction = router.predict(workload="ranker")
        assert prediction.keys() >= typing.get_type_hints(Prediction).keys()
        assert prediction["options"][0].keys() >= typing.get_type_hints(Option).keys()


def test_two_replicas_serve_look_ups_with_no_error_while_either_is_killed(topics, launch, tmp_path):
    topics.configure(PRICES)
    topics.send("-", stdin=HISTORY)

    def start(name):
        return launch("run", "--config", topics.config, "--data-dir", tmp_path / name)

    replicas = {name: start(name) for name in "ab"}
    for victim in replicas:
        for replica in replicas.values():
            wait_for_model(replica)
        survivor = replicas["b" if victim == "a" else "a"]
        choices, stop = [], threading.Event()

        def look_up(router, choices=choices, stop=stop):
            while not stop.is_set():
                choices.append(router.choose(POOLS, fallback="any", workload="ranker", gpus=8))

        with (
            Router([replicas[victim].url, survivor.url], timeout_s=PATIENCE_S) as router,
            ThreadPoolExecutor() as pool,
        ):
            callers = [pool.submit(look_up, router) for _ in range(4)]
            try:
                eventually(lambda choices=choices: len(choices) > 100)
                replicas[victim].kill()
                enough = len(choices) + 100
                eventually(lambda choices=choices, enough=enough: len(choices) > enough)
            finally:
                stop.set()
        assert [caller.exception() for caller in callers] == [None] * 4
        assert {(choice.name, choice.fallback_reason) for choice in choices} == {("cheap", None)}
        replicas[victim] = start(victim)


def test_a_replica_that_hangs_is_overtaken_and_then_left_alone(stand_in):
    with socket.create_server(("127.0.0.1", 0)) as hung:
        urls = [f"http://127.0.0.1:{hung.getsockname()[1]}", stand_in.url]
        with Router(urls, timeout_s=8) as router:
            for _ in range(3):
                assert router.predict()["options"] == []
        hung.setblocking(False)
        hung.accept()[0].close()
        with pytest.raises(BlockingIOError):
            hung.accept()


def test_the_deadline_holds_and_threads_are_bounded_while_name_look_ups_hang(dead_url, monkeypatch):
    release, look_ups = threading.Event(), []

    def hang(*args):
        look_ups.append(args)
        release.wait()
        raise socket.gaierror("no answer")

    monkeypatch.setattr("socket.getaddrinfo", hang)
    monkeypatch.setattr(_router, "_MAX_OVERDUE", 3)
    router = Router(dead_url, timeout_s=0.01)
    try:
        reasons = [router.choose(POOLS, fallback="any").fallback_reason for _ in range(6)]
        eventually(lambda: len(look_ups) == 3)
    finally:
        release.set()
    assert "no answer within 0.01 s" in reasons[0]
    assert "still hang" in reasons[-1]


def test_with_every_replica_away_it_says_why_and_warns_once(dead_url, stand_in, caplog):
    stand_in.answer = (503, {"detail": "too many are waiting"})
    with Router(f"{dead_url}, {stand_in.url}", timeout_s=PATIENCE_S) as router:
        with pytest.raises(UnavailableError, match=r"refused.*HTTP 503: too many are waiting"):
            router.predict()
        assert [router.choose(POOLS, fallback="any").name for _ in range(3)] == ["any"] * 3
    assert len(caplog.messages) == 1


@pytest.mark.parametrize("answer", [(200, "<html>"), (200, {}), (400, "<html>"), (302, {})])
def test_another_servers_answer_is_no_answer(answer, stand_in):
    stand_in.answer = answer
    with Router(stand_in.url, timeout_s=PATIENCE_S) as router:
        assert "not an answer" in router.choose(POOLS, fallback="any").fallback_reason


@pytest.mark.parametrize(("hangs_up", "connections"), [(False, 1), (True, 3)])
def test_a_connection_is_kept_until_the_server_closes_it(hangs_up, connections, stand_in):
    stand_in.hangs_up = hangs_up
    with Router(f"{stand_in.url}/pulse/", timeout_s=PATIENCE_S) as router:
        for _ in range(3):
            router.predict()
    assert len({client for _, _, client in stand_in.requests}) == connections
    assert [path for path, _, _ in stand_in.requests] == ["/pulse/v1/predict"] * 3


def test_a_forked_child_does_not_share_its_parents_connection(stand_in, python):
    program = """
import os, fleetpulse
router = fleetpulse.Router(timeout_s=90)
router.predict()
if os.fork():
    os.wait()
router.predict()
"""
    finish(python("-c", program, FLEETPULSE_URL=stand_in.url))
    parent, child, parent_again = (client for _, _, client in stand_in.requests)
    assert parent == parent_again != child


@pytest.mark.parametrize("timeout_s", [0, -1, float("nan"), float("inf")])
def test_a_timeout_that_bounds_nothing_is_refused(timeout_s, dead_url):
    with pytest.raises(ValueError, match="timeout_s"):
        Router(dead_url, timeout_s=timeout_s)


def test_the_example_picks_a_partition_or_slurms_default(trained, python, dead_url, tmp_path):
    (tmp_path / "sinfo").write_text("""#!/bin/sh
cat <<END
batch*|up|(null)
closed|down|gpu:a100:8
mixed|up|gpu:a100:8
mixed|up|gpu:h100:8
untyped|up|gpu:8(S:0-1)
hopper|up|gpu:h100:8(S:0-1)
ampere|up|gpu:a100:8(S:0,1),nic:2
END
""")
    (tmp_path / "sinfo").chmod(0o755)

    def pick(url, *options):
        arguments = ["--url", url, "--workload", "ranker", "--gpus", 8, *options]
        return finish(python(EXAMPLE, *arguments, PATH=f"{tmp_path}:{os.environ['PATH']}"))[0]

    patiently = ("--timeout", PATIENCE_S)
    assert pick(trained.url, *patiently) == "ampere\n"
    assert pick(trained.url, *patiently, "--objective", "time", "--total-steps", 1000) == "hopper\n"
    assert pick(dead_url) == "batch\n"

"""The Debian package and the units in it. Nothing is installed on this machine."""

import json
import re
import subprocess
from pathlib import Path

import harness
import pytest
from harness import PROGRAM, ROOT, finished_job, fleetpulse, lines

BUILD = Path(PROGRAM).resolve().parent


def output_of(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def package(tmp_path_factory):
    if "CMAKE_BUILD_TYPE:STRING=Release\n" not in (BUILD / "CMakeCache.txt").read_text():
        pytest.skip("only a release build is packaged")
    folder = tmp_path_factory.mktemp("package")
    return output_of(ROOT / "packaging" / "build-deb", BUILD, folder).strip()


@pytest.fixture(scope="module")
def tree(package):
    folder = Path(package).with_name("tree")
    output_of("dpkg-deb", "--raw-extract", package, folder)
    return folder


def test_lintian_finds_no_error_and_warns_of_nothing(package):
    output_of("lintian", "--fail-on", "error,warning", package)


def test_it_depends_on_its_libraries_and_keeps_a_sites_configuration(package, tree):
    depends = set(re.findall(r"lib[a-z]+|tzdata", output_of("dpkg-deb", "-f", package, "Depends")))
    assert depends >= {"librdkafka", "librocksdb", "libxgboost", "tzdata"}
    assert (tree / "DEBIAN/conffiles").read_text().split() == ["/etc/fleetpulse/fleetpulse.toml"]


def test_the_packaged_program_runs_the_demo_and_the_daemon(tree, run, tmp_path, monkeypatch):
    monkeypatch.setattr(harness, "PROGRAM", tree / "usr/bin/fleetpulse")
    monkeypatch.chdir(tmp_path)
    demo = ["demo", "--gpus", 64, "--days", 1, "--duration", 0, "--listen", "127.0.0.1:0"]
    assert "Goodput" in fleetpulse(*demo).stdout

    daemon = run("--config", tree / "etc/fleetpulse/fleetpulse.toml")
    assert daemon.json("/v1/events", lines(finished_job("a")))["accepted"] == 1
    shared = tree / "usr/share/fleetpulse"
    assert daemon.json("/openapi.json") == json.loads((shared / "openapi.json").read_text())
    output_of("promtool", "check", "config", shared / "prometheus/prometheus.yml")


def test_the_packaged_pages_link_only_to_what_is_packaged(tree):
    links = [
        page.parent / path
        for page in tree.rglob("*.md")
        for path in re.findall(r"\]\(([\w./-]+)[#)]", page.read_text())
    ]
    assert links
    assert not [each for each in links if not each.exists()]


def test_every_setting_that_the_example_offers_is_known(tmp_path):
    example = (ROOT / "packaging/fleetpulse.toml").read_text()
    (tmp_path / "all.toml").write_text(re.sub(r"^# ", "", example, flags=re.MULTILINE))
    # Unlike check-config, this does not read the secrets that it names.
    fleetpulse("decode", "--config", tmp_path / "all.toml")


def test_the_manual_page_has_every_command_and_option(tree):
    page = output_of("man", "--local-file", tree / "usr/share/man/man1/fleetpulse.1.gz")
    listed = fleetpulse("--help").stdout.partition("Subcommands:")[2]
    for command in [*re.findall(r"^  (\S+)", listed, re.MULTILINE), "plan checkpoint"]:
        section = re.search(
            rf"^   fleetpulse {command} .*\n((?:(?: {{4}}.*)?\n)+)", page, re.MULTILINE
        )
        options = re.findall(
            r"^  (--\S+)", fleetpulse(*command.split(), "--help").stdout, re.MULTILINE
        )
        assert set(options) <= set(re.findall(r"--[\w-]+", section[1])), command


@pytest.mark.parametrize(
    ("typed", "offered"),
    [
        ("inc", "incidents"),
        ("plan c", "checkpoint"),
        ("plan checkpoint --mtb", "--mtbi-gpu-hours --mtbf-s"),
        ("run --clock ", "wall event"),
        ("run --listen ", ""),
        ("report --json --data-dir ", "dirnames"),
        ("report --json ", "default"),
    ],
)
def test_completion(tree, typed, offered):
    script = """
        source "$1"; shift
        compopt() { echo "$2"; }
        COMP_WORDS=("$@") COMP_CWORD=$(($# - 1))
        _fleetpulse fleetpulse "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"
        echo "${COMPREPLY[@]}"
    """
    file = tree / "usr/share/bash-completion/completions/fleetpulse"
    words = ["fleetpulse", *typed.split(" ")]
    assert output_of("bash", "-c", script, "bash", file, *words).split() == offered.split()


def test_the_service_has_an_exposure_under_3(tree):
    unit = tree / "lib/systemd/system/fleetpulse.service"
    verdict = output_of("systemd-analyze", "security", "--offline=true", unit)
    assert float(re.search(r"Overall exposure level .*: ([\d.]+)", verdict)[1]) < 3

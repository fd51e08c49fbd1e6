"""The reference is up to date and whole, and every link to a page leads somewhere."""

import re
import subprocess
import sys
from collections import Counter

from harness import PROGRAM, ROOT, fleetpulse

REFERENCE = ROOT / "docs" / "reference"


def tracked(*patterns):
    listed = subprocess.check_output(["git", "ls-files", "--", *patterns], cwd=ROOT, text=True)
    return [ROOT / name for name in listed.splitlines() if (ROOT / name).is_file()]


def prose(page):
    return re.sub(r"^ *```.*?^ *```", "", page.read_text(), flags=re.MULTILINE | re.DOTALL)


def anchors(page):
    """As GitHub makes them from the headings."""
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    uses = Counter(re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings)
    return {f"{name}-{nth}" if nth else name for name in uses for nth in range(uses[name])}


def test_the_reference_is_what_make_docs_writes(tmp_path):
    command = [sys.executable, ROOT / "scripts" / "reference.py", PROGRAM, tmp_path]
    subprocess.run(command, check=True)
    done = subprocess.run(["diff", "-ru", REFERENCE, tmp_path], capture_output=True, text=True)
    assert done.returncode == 0, f"run `make docs`:\n{done.stdout}"


def test_the_reference_has_every_key_that_the_configuration_reads():
    reads = r'\b(?:top|section|reader)\.(?!fail|secret\()\w+(?:<\w[\w:]*>)?\(\s*"([\w.]+)"'
    sources = tracked("daemon/config/*.cc", "connectors/formats/*settings.cc")
    read = {key for source in sources for key in re.findall(reads, source.read_text())}
    assert {"listen", "stall_factor", "power.unit"} <= read
    toml = re.findall(r"```toml\n(.*?)```", (REFERENCE / "configuration.md").read_text(), re.DOTALL)
    shown = re.sub(r'#.*|"[^"\n]*"', "", "".join(toml))
    assert not {key for key in read if not re.search(rf"\b{re.escape(key)}\b", shown)}


def test_the_reference_has_every_metric_of_a_scrape(run, fleet):
    daemon = run("--clock", "event")
    fleetpulse("send", "--url", daemon.url, fleet)
    scraped = re.findall(r"^# HELP (\w+) (.*)", daemon.scrape(), re.MULTILINE)
    page = (REFERENCE / "metrics.md").read_text()
    assert scraped
    assert not [name for name, text in scraped if f"| `{name}` | {text} |" not in page]


def test_every_relative_link_resolves():
    known = {page: anchors(page) for page in tracked("*.md")}
    broken = []
    for page in known:
        text = re.sub(r"`[^`\n]*`", "", prose(page))
        for link in re.findall(r"\]\((?!\w+:)([^)\s]+)\)", text):
            path, _, anchor = link.partition("#")
            target = (page.parent / path).resolve() if path else page
            if not target.exists() or (anchor and anchor not in known.get(target, ())):
                broken.append(f"{page.relative_to(ROOT)}: {link}")
    assert not broken, "\n".join(broken)


def test_every_page_that_the_code_names_exists():
    broken = [
        f"{file.relative_to(ROOT)}: {name}"
        for file in tracked(":!*.md", ":!tests/cases", ":!tests/stores")
        for name in re.findall(r"(?:docs/|[ (])([a-z/-]+\.md)\b", file.read_text(errors="ignore"))
        if not (ROOT / "docs" / name.removeprefix("docs/")).exists()
    ]
    assert not broken, "\n".join(broken)

"""Runs clang-tidy on a build's sources, skipping those that have passed before.

A pass is remembered under a hash of the tool's version, its configuration, the compiler flags and
the content of the source and of everything that it includes. Paths are hashed relative to the
checkout, so clones share their passes. Findings are never cached.
"""

import argparse
import functools
import hashlib
import json
import os
import re
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
CONFIG = ROOT / ".clang-tidy"
CLANG_TIDY = "clang-tidy-22"
CLANG_SCAN_DEPS = "clang-scan-deps-22"
TOLERATE_GCC_FLAGS = "-Wno-unknown-warning-option"
FORGET_UNUSED_AFTER_S = 30 * 24 * 3600
WORKERS = len(os.sched_getaffinity(0))


@functools.cache
def content_hash(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()


def tool_version() -> str:
    banner = subprocess.check_output([CLANG_TIDY, "--version"], text=True)
    # Other lines name the host's processor, which does not change the findings.
    return next(line for line in banner.splitlines() if "version" in line)


class Build:
    """The project's sources in one configured build folder, where most are a folder's unit."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.entries: dict[Path, dict[str, str]] = {
            source: entry
            for entry in json.loads((folder / "compile_commands.json").read_text())
            if not (source := Path(entry["file"])).is_relative_to(folder)
            or source.parent.name == "Unity"
        }
        self.includes = self._scan_includes()
        self.version = tool_version()

    def _scan_includes(self) -> dict[Path, set[Path]]:
        """Leaves out any source that cannot be preprocessed, which is then never cached."""
        database = self.folder / "scan_commands.json"
        entries = [
            entry | {"command": f"{entry['command']} {TOLERATE_GCC_FLAGS}"}
            for entry in self.entries.values()
        ]
        database.write_text(json.dumps(entries))
        options = [f"-compilation-database={database}", "-format=experimental-full"]
        scan = subprocess.run([CLANG_SCAN_DEPS, *options], stdout=subprocess.PIPE, check=False)
        return {
            Path(command["input-file"]): set(map(Path, command["file-deps"]))
            for unit in json.loads(scan.stdout or "{}").get("translation-units", [])
            for command in unit["commands"]
        }

    def tidy_command(self, source: Path) -> list[str]:
        return [
            CLANG_TIDY,
            "--quiet",
            f"-p={self.folder}",
            f"--config-file={CONFIG}",
            f"--header-filter=^{re.escape(str(ROOT))}/",
            f"--exclude-header-filter=^{re.escape(str(self.folder))}/",
            f"--extra-arg={TOLERATE_GCC_FLAGS}",
            "--extra-arg=-Wthread-safety",
            # libstdc++ 12 calls its own deprecated function in every stable sort. GCC checks ours.
            "--extra-arg=-Wno-deprecated-declarations",
            str(source),
        ]

    def cache_key(self, source: Path) -> str | None:
        if source not in self.includes:
            return None
        # A unit's own text only lists its includes, by paths that differ between clones.
        files = {CONFIG, Path(__file__).resolve(), *self.includes[source]}
        files = {file for file in files if not file.is_relative_to(self.folder)}
        parts = [self.version, self.entries[source]["command"]]
        parts += [f"{file} {content_hash(file)}" for file in files]
        return hashlib.sha256("\n".join(sorted(map(self._portable, parts))).encode()).hexdigest()

    def _portable(self, text: str) -> str:
        return text.replace(str(self.folder), "<build>").replace(str(ROOT), "<root>")


def check(build: Build, source: Path, stamp: Path | None) -> bool:
    result = subprocess.run(build.tidy_command(source), capture_output=True, text=True, check=False)
    if result.returncode != 0:
        print(result.stdout + result.stderr, end="", flush=True)
    elif stamp:
        stamp.touch()
    return result.returncode == 0


def forget_unused(cache: Path) -> None:
    for stamp in cache.iterdir():
        if stamp.stat().st_mtime < time.time() - FORGET_UNUSED_AFTER_S:
            stamp.unlink(missing_ok=True)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="a configured CMake build folder")
    parser.add_argument("cache", type=Path, help="where passes are remembered")
    arguments = parser.parse_args()
    cache: Path = arguments.cache
    cache.mkdir(parents=True, exist_ok=True)

    build = Build(arguments.build.resolve())
    unchecked: dict[Path, Path | None] = {}
    for source in build.entries:
        key = build.cache_key(source)
        stamp = cache / key if key else None
        if stamp and stamp.exists():
            stamp.touch()
        else:
            unchecked[source] = stamp

    with ThreadPoolExecutor(WORKERS) as pool:
        passes = list(pool.map(functools.partial(check, build), unchecked, unchecked.values()))
    forget_unused(cache)

    cached = len(build.entries) - len(unchecked)
    print(f"{cached} sources unchanged, {len(passes)} checked, {passes.count(False)} with findings")
    return 0 if all(passes) else 1


if __name__ == "__main__":
    sys.exit(main())

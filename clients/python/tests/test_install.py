"""The package as pip installs it."""

import shutil
import subprocess
from pathlib import Path

import pytest
from support import finish


@pytest.mark.parametrize("source", ["checkout", "git"])
def test_it_installs_typed_and_needs_nothing_else(source, python, tmp_path):
    pytest.importorskip("flit_core")
    repository, target = tmp_path / "repository", tmp_path / "installed"
    requirement = shutil.copytree(Path(__file__).parents[1], repository / "clients" / "python")
    if source == "git":
        if not shutil.which("git"):
            pytest.skip("install git")
        author = ["-c", "user.name=test", "-c", "user.email=test@example.com"]
        for command in (["init"], ["add", "."], [*author, "commit", "--no-gpg-sign", "-m", "All"]):
            subprocess.run(["git", *command], cwd=repository, check=True, capture_output=True)
        requirement = f"git+{repository.as_uri()}#subdirectory=clients/python"

    offline = [
        "--no-index",
        "--no-build-isolation",
        "--no-cache-dir",
        "--disable-pip-version-check",
    ]
    finish(python("-m", "pip", "install", *offline, "--target", target, requirement))
    assert {path.name.partition("-")[0] for path in target.iterdir()} == {"fleetpulse"}
    assert (target / "fleetpulse" / "py.typed").exists()
    program = "import fleetpulse; print(fleetpulse.__file__)"
    out, _ = finish(python("-S", "-c", program, PYTHONPATH=str(target)))
    assert Path(out.strip()).is_relative_to(target)

"""Makes a test of each variant of each scenario, on each toolkit. docs/runners.md explains it."""

import json
import os
import re
import shlex
import shutil
import subprocess
import sysconfig
import tempfile
import uuid
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pytest

SKIPPED = 77
KEY = re.compile(r"""(?:^|[{,]\s*)["']?(title|sources|build|expect|uses)["']?\s*:""", re.MULTILINE)


def pytest_addoption(parser: pytest.Parser) -> None:
    toolkit = "a toolkit to test the scenarios with, by version or path"
    arguments = "more arguments for `linkpit run`"
    group = parser.getgroup("linkpit")
    group.addoption("--linkpit-toolkit", action="append", metavar="TOOLKIT", help=f"{toolkit}; may be repeated")
    group.addoption("--linkpit-args", default="", metavar="ARGUMENTS", help=arguments)
    parser.addini("linkpit_toolkits", toolkit, type="args")
    parser.addini("linkpit_args", arguments, type="args")


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", "linkpit: a variant of a linkpit scenario")
    # So that `linkpit accept` takes all of these tests as one run. Workers of xdist inherit it.
    os.environ.setdefault("LINKPIT_BATCH", f"pytest-{uuid.uuid4()}")


def suite_of(path: Path) -> Path | None:
    return next((folder.parent for folder in path.parents if folder.name == "scenarios"), None)


def executable() -> str:
    """The one that was installed with this plugin, also in an environment that is not active."""
    return shutil.which("linkpit", path=sysconfig.get_path("scripts")) or "linkpit"


def linkpit(*arguments: str | Path) -> "subprocess.CompletedProcess[str]":
    return subprocess.run([executable(), *arguments], capture_output=True, text=True, errors="replace", check=False)


def is_scenario(path: Path) -> bool:
    """Other tools have a `scenarios` folder too, whose files must not become failing tests."""
    if path.suffix.lower() not in (".yaml", ".yml") or path.name.startswith("."):
        return False
    return len(set(KEY.findall(path.read_text("utf-8-sig", "replace")))) >= 2


def pytest_collect_file(file_path: Path, parent: pytest.Collector) -> pytest.Collector | None:
    suite = suite_of(file_path)
    if suite is None or not is_scenario(file_path):
        return None
    return Scenario.from_parent(parent, path=file_path, suite=suite)


class Scenario(pytest.File):
    def __init__(self, *, suite: Path, **arguments: Any) -> None:
        super().__init__(**arguments)
        self.suite = suite

    def collect(self) -> Iterator[pytest.Item]:
        listed = linkpit("list", "--suite", self.suite, "--json", "-", "--", self.path)
        if listed.returncode != 0:
            raise self.CollectError(listed.stderr)
        (scenario,) = json.loads(listed.stdout)["scenarios"]
        toolkits = self.config.getoption("linkpit_toolkit") or self.config.getini("linkpit_toolkits") or [None]
        for variant in scenario["variants"]:
            for toolkit in toolkits:
                choice = [f"--variant={variant['name']}"] + ([f"--toolkit={toolkit}"] if toolkit else [])
                name = f"{variant['name']}[{toolkit}]" if toolkit else variant["name"]
                item = Variant.from_parent(self, name=name, choice=["--suite", self.suite, *choice])
                item.add_marker("linkpit")
                if scenario["opt-in"] and not self.session.isinitpath(self.path):
                    item.add_marker(pytest.mark.skip(reason="opt-in: name its file to run it"))
                yield item


class Variant(pytest.Item):
    def __init__(self, *, choice: list[str | Path], **arguments: Any) -> None:
        super().__init__(**arguments)
        self.choice = choice

    def runtest(self) -> None:
        more = [*self.config.getini("linkpit_args"), *shlex.split(self.config.getoption("linkpit_args"))]
        with tempfile.TemporaryDirectory() as folder:
            results = Path(folder, "results.json")
            ran = linkpit("run", *self.choice, f"--skip-code={SKIPPED}", "--json", results, *more, "--", self.path)
            if ran.returncode == SKIPPED:
                reasons = {str(it["reason"]) for it in json.loads(results.read_bytes())["results"]}
                pytest.skip("; ".join(sorted(reasons)))
        if ran.returncode != 0:
            pytest.fail(ran.stdout + ran.stderr, pytrace=False)
        self.add_report_section("call", "stdout", ran.stdout)

    def reportinfo(self) -> tuple[Path, int, str]:
        return self.path, 0, f"{self.path.stem}::{self.name}"

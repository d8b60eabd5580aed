#!/usr/bin/env python3
"""Measures `linkpit trace` on programs that are known to fail, by a link mistake or by a bug of their own.

Needs a linkpit binary, nvcc and a GPU, and no cargo or network. docs/figures.md explains the rows.
"""

import argparse
import json
import os
import shlex
import shutil
import subprocess
import tomllib
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any

Json = dict[str, Any]

SECONDS = 120
# The driver makes one context at a time.
AT_ONCE = 4
# What the traced command is.
WITH_BUILD = "the build and the run"
SCOPES = ["the run", WITH_BUILD]


def run(argv: Sequence[str], folder: Path) -> int | None:
    """None if it ran out of time. What it prints is added to a file beside the folder."""
    with folder.with_name(f"{folder.name}.log").open("a") as log:
        try:
            return subprocess.run(argv, cwd=folder, stdout=log, stderr=log, timeout=SECONDS, check=False).returncode
        except (subprocess.TimeoutExpired, FileNotFoundError):
            return None


@dataclass
class Program:
    name: str
    # Its `kind`, `cause`, `run` and `files`. Of those, `sh build.sh` builds it, and `sh build.sh fixed` its cure.
    entry: Json
    work: Path

    def folder(self, *way: str) -> Path:
        return self.work / "-".join([self.name, *way])

    def build(self, *way: str) -> bool:
        for name, text in self.entry["files"].items():
            (self.folder(*way) / name).parent.mkdir(parents=True, exist_ok=True)
            (self.folder(*way) / name).write_text(text)
        return run(["sh", "build.sh", *way], self.folder(*way)) == 0

    def is_built(self) -> bool:
        return self.build() and self.build("fixed")

    def fails_as_told(self) -> bool:
        """It fails and its cure works, which is what shows the cause to be true."""
        argv = shlex.split(self.entry["run"])
        return run(argv, self.folder()) not in (0, None) and run(argv, self.folder("fixed")) == 0

    def diagnosis(self, linkpit: str, scope: str) -> Json:
        argv = shlex.split(self.entry["run"])
        if scope == WITH_BUILD:
            argv = ["sh", "-c", f"sh build.sh && exec {shlex.join(argv)}"]
        answer = self.work / f"{self.name}.{SCOPES.index(scope)}.json"
        run([linkpit, "trace", "--json", str(answer), "--", *argv], self.folder())
        return json.loads(answer.read_text()) if answer.exists() else {}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("list", type=Path, help="a TOML file of programs")
    parser.add_argument("--work", type=Path, required=True, help="a folder for the builds, logs and diagnoses")
    parser.add_argument("--linkpit", default="linkpit", help="the binary")
    options = parser.parse_args()
    linkpit = str(Path(shutil.which(options.linkpit) or options.linkpit).resolve())
    programs = [Program(*it, options.work.resolve()) for it in tomllib.loads(options.list.read_text()).items()]
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        built = [it for it, is_built in zip(programs, pool.map(Program.is_built, programs), strict=True) if is_built]
    with ThreadPoolExecutor(AT_ONCE) as pool:
        counted = [it for it, fails in zip(built, pool.map(Program.fails_as_told, built), strict=True) if fails]
    answers: dict[str, list[Json]] = {}
    for scope, jobs in zip(SCOPES, [AT_ONCE, os.cpu_count()], strict=True):
        with ThreadPoolExecutor(jobs) as pool:
            answers[scope] = list(pool.map(partial(Program.diagnosis, linkpit=linkpit, scope=scope), counted))
    for at, program in enumerate(counted):
        print(f"{program.name}: {program.entry['cause']}")
        for scope in SCOPES:
            print(f"  {scope}: {answers[scope][at].get('verdict')}, {answers[scope][at].get('cause')}")
    print("not counted:", *[it.name for it in programs if it not in counted])
    for scope, kind in product(SCOPES, ["link", "own"]):
        pairs = zip(counted, answers[scope], strict=True)
        verdicts = [answer.get("verdict") for it, answer in pairs if it.entry["kind"] == kind]
        sure, unsure = verdicts.count("link"), verdicts.count("possible-link")
        print(f"{scope}, {kind}: {len(verdicts)} programs; a link problem in {sure}, and possibly in {unsure} more")


if __name__ == "__main__":
    main()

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
from pathlib import Path
from typing import Any

Json = dict[str, Any]

SECONDS = 120
# The driver makes one context at a time.
AT_ONCE = 4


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

    def diagnosis(self, linkpit: str) -> Json | None:
        """None unless it fails and its cure works, which is what shows the cause to be true."""
        argv = shlex.split(self.entry["run"])
        if run(argv, self.folder()) in (0, None) or run(argv, self.folder("fixed")) != 0:
            return None
        answer = self.work / f"{self.name}.json"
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
        answers = zip(built, pool.map(lambda it: it.diagnosis(linkpit), built), strict=True)
        counted = {it.name: (it.entry, answer) for it, answer in answers if answer is not None}
    for name, (entry, answer) in counted.items():
        print(f"{name}: {entry['cause']}\n  trace: {answer.get('verdict')}, {answer.get('cause')}")
    print("not counted:", *[it.name for it in programs if it.name not in counted])
    for kind in ("link", "own"):
        verdicts = [answer.get("verdict") for entry, answer in counted.values() if entry["kind"] == kind]
        sure, unsure = verdicts.count("link"), verdicts.count("possible-link")
        print(f"{kind}: {len(verdicts)} programs; a link problem in {sure}, and possibly in {unsure} more")


if __name__ == "__main__":
    main()

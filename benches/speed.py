#!/usr/bin/env python3
"""Measures linkpit against LLVM's lit, which drives the scripts of `linkpit export`.

Needs a linkpit binary, a toolkit, GNU time and `pip install lit`. It works on a
copy of the catalogue with a cache of its own. docs/figures.md explains the rows.
"""

import argparse
import json
import os
import re
import shlex
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

CHECKOUT = Path(__file__).resolve().parent.parent
LIT = [sys.executable, "-c", "from lit.main import main; main()"]
LIT_CONFIG = """import os, lit.formats
config.name = "linkpit"
config.test_format = lit.formats.ShTest()
config.suffixes = [".test"]
config.environment.update(os.environ)
"""
QUICK_COMMANDS = [
    ["list"],
    ["validate"],
    ["diff", "12.4", "13.0"],
    ["explain", "invalid device symbol"],
]
# Its program `app` faults, unless it is built with `rdc`.
FAULTING = "function-pointers/table-across-files"
GPU_ROUNDS = 3
# Makes a context, and keeps it until its input ends.
CONTEXT = """import ctypes, sys
cuda = ctypes.CDLL("libcuda.so.1")
assert not (cuda.cuInit(0) or cuda.cuDevicePrimaryCtxRetain(ctypes.byref(ctypes.c_void_p()), 0))
print(flush=True)
sys.stdin.read()
"""

Word = str | Path
# One entry of `results` in linkpit's JSON, and one of its `commands`.
Result = dict[str, Any]
Log = dict[str, Any]
# A scenario, a variant and a step.
Step = tuple[str, str, str]


@dataclass
class Cost:
    seconds: float
    # Of every process that the command waited for, too.
    cpu_seconds: float


def measure(argv: Sequence[Word]) -> Cost:
    """Exit code 1, a bad result, is left for the caller to find in the results."""
    with tempfile.TemporaryFile() as log:
        started = time.perf_counter()
        child = subprocess.Popen(argv, stdout=log, stderr=log)
        _, status, usage = os.wait4(child.pid, 0)
        seconds = time.perf_counter() - started
        child.returncode = os.waitstatus_to_exitcode(status)
        if child.returncode not in (0, 1):
            log.seek(0)
            sys.exit(f"{shlex.join(map(str, argv))} failed:\n{log.read()[-4000:].decode(errors='replace')}")
    return Cost(seconds, usage.ru_utime + usage.ru_stime)


def peak_memory(argv: Sequence[Word]) -> str:
    """By GNU time: a child of this process would start with its peak."""
    with tempfile.NamedTemporaryFile("r") as report:
        measure(["time", "--quiet", "--format=%M", "--output", report.name, *argv])
        return f"{int(report.read()) * 1024 / 1e6:.0f} MB"


def row(name: str, text: str) -> None:
    print(f"{name:<20} {text}", flush=True)


def key(result: Result) -> tuple[str, str]:
    return result["scenario"], result["variant"]


def steps(result: Result) -> list[Log]:
    return result["build"]["commands"] if result["build"] else []


def steps_run(results: list[Result]) -> set[Step]:
    return {(*key(it), log["step"]) for it in results for log in steps(it) if not log["cached"]}


def dependents(result: Result, source: str) -> set[Step]:
    """The steps whose command names `source`, or the product of such a step."""
    changed = {source}
    for log in steps(result):
        words = shlex.split(log["command"])
        libraries = [f"lib{it[2:]}.{end}" for it in words if it[:2] == "-l" for end in ("a", "so")]
        if changed.intersection(words + libraries):
            changed.add(log["step"])
    return {(*key(result), step) for step in changed - {source}}


class Bench:
    def __init__(self, options: argparse.Namespace, work: Path) -> None:
        self.options, self.work = options, work
        self.suite = work / "suite"
        for part in ("scenarios", "snapshots"):
            shutil.copytree(CHECKOUT / part, self.suite / part)
        self.catalogue = self.ask("list")["scenarios"]
        self.settings = ["--jobs", str(options.jobs)]
        self.toolkit = ["--toolkit", options.toolkit] if options.toolkit else []
        self.part = [*options.filter, "--shard", options.shard]
        self.part += [f"--exclude={it}" for it in options.exclude]
        self.exported: dict[tuple[str, str], Path] = {}

    def command(self, *args: Word, suite: Path | None = None) -> list[Word]:
        places: list[Word] = ["--suite", suite or self.suite, "--cache", self.work / "cache"]
        if args[0] in ("run", "build", "export"):
            places += ["--install-dir", self.options.install_dir, "--offline"]
        return [self.options.linkpit, *args, *places]

    def ask(self, *args: Word) -> Any:
        return json.loads(subprocess.check_output(self.command(*args, "--json")))

    def linkpit(self, *args: Word, suite: Path | None = None) -> tuple[Cost, list[Result]]:
        """Returns the cost and the results of `build` or `run`."""
        file = self.work / "results.json"
        cost = measure(self.command(*args, *self.settings, "--json", file, suite=suite))
        return cost, json.loads(file.read_text())["results"]

    def build(self, *args: Word) -> tuple[Cost, list[Result]]:
        return self.linkpit("build", *self.part, *self.toolkit, *args)

    def export(self, result: Result) -> Path:
        """The folder with the variant's build.sh and run.sh."""
        if key(result) not in self.exported:
            scenario = result["scenario"]
            args = ["--output", self.work / "export" / scenario, "--arch", result["arch"]]
            for variant in self.ask("export", scenario, *args, *self.toolkit)["variants"]:
                self.exported[scenario, variant["name"]] = Path(variant["folder"])
        return self.exported[key(result)]

    def lit(self, phase: str, results: list[Result]) -> Cost:
        """Has lit run each result's script of `phase`, expecting it to end as it did in linkpit."""
        tests = Path(tempfile.mkdtemp(dir=self.work))
        (tests / "lit.cfg").write_text(LIT_CONFIG)
        for result in results:
            script = self.export(result) / f"{phase}.sh"
            text = f"RUN: {shlex.quote(str(script))}\n"
            logs = result[phase]["commands"]
            if logs[-1 if phase == "build" else 0]["ending"] != {"exit": 0}:
                text += "XFAIL: *\n"
            (tests / ("-".join(key(result)).replace("/", "-") + ".test")).write_text(text)
        report = tests / "report.json"
        cost = measure([*LIT, "--workers", str(self.options.jobs), "--output", report, tests])
        if not report.exists():
            sys.exit("lit did not start: pip install lit")
        for test in json.loads(report.read_text())["tests"]:
            if test["code"] not in ("PASS", "XFAIL"):
                row("lit disagrees", f"{test['name']}: {test['code']}")
        return cost

    def busy(self, cost: Cost) -> str:
        cores = min(self.options.jobs, len(os.sched_getaffinity(0)))
        return f"{cost.seconds:.1f} s, cores {cost.cpu_seconds / cost.seconds / cores:.1%} busy"

    def tenfold(self, label: str, ids: list[str]) -> Path:
        """A suite of ten times as many scenarios as the catalogue, all copies of `ids`."""
        suite = self.work / label
        count = 10 * len(self.catalogue)
        for index in range(count):
            copy, original = index // len(ids), ids[index % len(ids)]
            # The first copy keeps its id, or `explain` would add the built-in one.
            name = f"{original}-{copy}" if copy else original
            for folder, end in ("scenarios", "yaml"), ("snapshots/build", "snap"), ("snapshots/run", "snap"):
                source = self.suite / folder / f"{original}.{end}"
                if source.exists():
                    target = suite / folder / f"{name}.{end}"
                    target.parent.mkdir(parents=True, exist_ok=True)
                    shutil.copy(source, target)
        return suite


def build_rows(bench: Bench) -> None:
    shutil.rmtree(bench.work / "cache", ignore_errors=True)
    cold, results = bench.build()
    built = [it for it in results if it["build"]]
    total = sum(len({log["step"] for log in steps(it)}) for it in built)
    scenarios = {it["scenario"] for it in built}
    row("built", f"{len(built)} variants of {len(scenarios)} scenarios, toolkit {built[0]['toolkit']}")
    row("cold, linkpit", f"{bench.busy(cold)}; {len(steps_run(built))} of {total} steps run")
    lit = bench.lit("build", built)
    row("cold, lit", f"{bench.busy(lit)}; linkpit is {lit.seconds / cold.seconds:.2f} times as fast")

    # lit keeps no builds, so its one time serves for both.
    warm, results = bench.build()
    always = steps_run(results)
    row(
        "nothing changed",
        f"{warm.seconds:.2f} s, {lit.seconds / warm.seconds:.0f} times as fast as lit; "
        f"{len(always)} steps that are never cached were run",
    )

    # The first inline CUDA source of the scenario that has the most steps.
    for scenario, _ in Counter(it["scenario"] for it in built for _ in steps(it)).most_common():
        file = bench.suite / "scenarios" / f"{scenario}.yaml"
        text = file.read_text()
        if source := re.search(r"(?m)^  (\S+\.cu): \|\n", text):
            break
    else:
        return row("one source edited", "not measured: no scenario has an inline CUDA source")
    file.write_text(f"{text[:source.end()]}    // Edited.\n{text[source.end():]}")
    cost, results = bench.build()
    file.write_text(text)
    own = [it for it in results if it["scenario"] == scenario]
    rerun = steps_run(results) - always
    needless = rerun.difference(*(dependents(it, source[1]) for it in own))
    row(
        "one source edited",
        f"{cost.seconds:.2f} s; {source[1]} of {scenario}: {len(rerun)} more steps run, "
        f"{len(needless)} of them not dependent on it {sorted(needless) or ''}",
    )


def test_rows(bench: Bench) -> None:
    """The executable of `cargo test` against `linkpit build`, each with an empty cache and then a full one."""
    options = bench.options
    if not options.tests or options.filter:
        sys.exit("these rows need --tests, and take no --filter")
    settings = {
        "SUITE": bench.suite,
        "CACHE": bench.work / "cache",
        "INSTALL_DIR": options.install_dir,
        "OFFLINE": "1",
        "SHARD": options.shard,
        "TOOLKIT": options.toolkit,
        "EXCLUDE": ",".join(options.exclude),
    }
    variables = [f"LINKPIT_{name}={value}" for name, value in settings.items() if value]
    tests = ["env", *variables, options.tests, "build::", "--test-threads", str(options.jobs)]
    times = []
    for argv in (bench.command("build", *bench.part, *bench.toolkit, *bench.settings), tests):
        shutil.rmtree(bench.work / "cache", ignore_errors=True)
        times.append([measure(argv).seconds for _ in range(2)])
    for name, command, test in zip(("cold", "warm"), *times):
        row(f"cargo test, {name}", f"{test:.2f} s against {command:.2f} s, {test / command - 1:+.0%}")


def command_rows(bench: Bench) -> None:
    large = bench.tenfold("tenfold", [it["id"] for it in bench.catalogue])
    for args in QUICK_COMMANDS:
        small, big = bench.command(*args), bench.command(*args, suite=large)
        once, tenfold = (
            1000 * statistics.median(measure(argv).seconds for _ in range(7)) for argv in (small, big)
        )
        row(
            args[0],
            f"{once:.0f} ms; at ten times the catalogue {tenfold:.0f} ms "
            f"({tenfold / once:.1f} times) and {peak_memory(big)}",
        )


def memory_rows(bench: Bench) -> None:
    # Only scenarios that come whole from the cache, so that no compiler is counted.
    bench.build()
    _, results = bench.build()
    ids = {it["scenario"] for it in results if it["build"]} - {it[0] for it in steps_run(results)}
    large = bench.tenfold("tenfold-built", sorted(ids))
    build = ["build", *bench.toolkit, *bench.settings]
    # A `command` step is cached under its variant's name, so each copy runs it once.
    measure(bench.command(*build, suite=large))
    commands: dict[str, Sequence[Word]] = {
        "build": build,
        "bundle": [*build, "--bundle", bench.work / "large.lpb"],
        "accept": ["accept"],
    }
    for name, args in commands.items():
        row(f"memory, {name}", peak_memory(bench.command(*args, suite=large)))


def empty_contexts(count: int) -> float:
    """The seconds that so many processes take to do nothing but make a context, as under --fast-start."""
    argv = ["env", "CUDA_DEVICE_MAX_CONNECTIONS=1", sys.executable, "-ISc", CONTEXT]
    with subprocess.Popen(argv, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder, ThreadPoolExecutor(4) as pool:
        assert holder.stdout and holder.stdout.readline(), "no context could be made"
        started = time.perf_counter()
        list(pool.map(lambda _: subprocess.run(argv, input=b"", capture_output=True, check=True), range(count)))
        return time.perf_counter() - started


def gpu_rows(bench: Bench) -> None:
    bundle = bench.work / "part.lpb"
    _, built = bench.build("--keep", "--bundle", bundle)
    # lit is given the same programs, where build.sh would have put them.
    for result in built:
        if result["kept"]:
            shutil.rmtree(bench.export(result) / "build", ignore_errors=True)
            shutil.move(result["kept"], bench.export(result) / "build")
    times: dict[str, list[float]] = {"linkpit": [], "lit": [], "--fast-start": []}
    failed, other = set(), set()
    # In turns, so that a busy spell on the machine does not fall on one runner.
    for _ in range(GPU_ROUNDS):
        plain, results = bench.linkpit("run", bundle, "--require-gpu")
        ran = [it for it in results if it["run"]]
        lit = bench.lit("run", ran)
        fast, again = bench.linkpit("run", bundle, "--require-gpu", "--fast-start")
        for seconds, cost in zip(times.values(), (plain, lit, fast)):
            seconds.append(cost.seconds)
        failed |= {key(it) for it in results if it["status"] == "failed"}
        other |= {key(a) for a, b in zip(results, again) if a["outcome"] != b["outcome"]}
    row("GPU", f"{len(ran)} programs; failed: {sorted(failed)}; other with --fast-start: {sorted(other)}")
    times["floor"] = [empty_contexts(len(ran))]
    for name, seconds in times.items():
        median = statistics.median(seconds)
        row(
            f"GPU, {name}",
            f"{median:.2f} s ({min(seconds):.2f} to {max(seconds):.2f}), "
            f"{statistics.median(times['lit']) / median:.2f} times as fast as lit",
        )


def mixed_rows(bench: Bench) -> None:
    """Twice 100 runs side by side, of which a quarter fault."""
    text = (bench.suite / "scenarios" / f"{FAULTING}.yaml").read_text()
    text = text[: text.index("\nvariants:")] + "\nvariants:\n"
    healthy = "{ fix: One module., build: { app: { rdc: true } }, expect: success }"
    for index in range(1, 20):
        text += f"  run-{index:02}: {healthy if index % 4 else '{ expect: device-fault }'}\n"
    suite = bench.work / "mixed"
    (suite / "scenarios").mkdir(parents=True)
    # Variants start in order of rank, so each copy turns the order by one to mix the two kinds.
    head, *variants = text.split("  run-")
    for copy in range(5):
        turned = variants[copy:] + variants[:copy]
        (suite / "scenarios" / f"{copy}.yaml").write_text("  run-".join([head, *turned]))
    for flags in ["--fast-start"], []:
        cost, results = bench.linkpit("run", "--require-gpu", *bench.toolkit, *flags, suite=suite)
        counts = Counter(f"{it['outcome']} ({it['status']})" for it in results)
        row(" ".join(["mixed", *flags]), f"{dict(counts)} in {cost.seconds:.1f} s")
        if any(it["status"] != "passed" for it in results):
            sys.exit("a program was misjudged")


ROWS = {
    "build": build_rows,
    "tests": test_rows,
    "commands": command_rows,
    "memory": memory_rows,
    "gpu": gpu_rows,
    "mixed": mixed_rows,
}


def main() -> None:
    caches = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rows", nargs="+", choices=ROWS)
    parser.add_argument("--linkpit", default=CHECKOUT / "target/release/linkpit", help="the binary")
    parser.add_argument("--tests", help="the executable that `cargo test --test scenarios --no-run` names")
    parser.add_argument("--jobs", type=int, default=len(os.sched_getaffinity(0)), help="for both tools")
    parser.add_argument("--toolkit", help="a version or a path")
    parser.add_argument("--install-dir", default=caches / "linkpit/toolkits", help="linkpit's toolkits")
    parser.add_argument("--shard", default="1/1", help="the part of the catalogue to build and run")
    parser.add_argument("--filter", action="append", default=[], help="only ids that contain this")
    parser.add_argument("--exclude", action="append", default=[], help="no ids that contain this")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory(prefix="linkpit-speed-") as work:
        bench = Bench(options, Path(work))
        row("catalogue", f"{len(bench.catalogue)} scenarios; shard {options.shard}, {options.jobs} jobs")
        for name in options.rows:
            ROWS[name](bench)


if __name__ == "__main__":
    main()

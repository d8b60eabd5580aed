#!/usr/bin/env python3
"""Scores `linkpit explain` on the error texts of public reports. docs/figures.md describes the sets.

A line of either file has the name of a group, the report's cause, the text, and its source. The cause
is given by each name that `explain` has for it, or as `other` if it has none. A fifth field says it in words.
"""

import argparse
import json
import subprocess
from collections import Counter
from pathlib import Path

BENCHES = Path(__file__).resolve().parent
SETS = {"tuned on": "explain-texts.tsv", "not tuned on": "explain-reports.tsv"}
RIGHT = "one cause, and right"
FIRST = "cannot tell, and the cause is first in its list"
LISTED = "cannot tell, and the cause is later in its list"
UNLISTED = "cannot tell, and its list lacks the cause"
UNKNOWN = "not known"
WRONG = "one cause, and wrong"


def grade(linkpit: str, text: str, wanted: list[str]) -> tuple[str, list[str]]:
    """The grade of the answer to `text`, and the causes that it gave."""
    argv = [linkpit, "explain", "--json", "--suite", str(BENCHES.parent)]
    answer = json.loads(subprocess.run(argv, input=text, text=True, capture_output=True, check=False).stdout)
    causes = [cause["name"] for cause in answer["causes"]]
    if answer["answer"] == "unknown":
        return UNKNOWN, causes
    if answer["answer"] != "undecided":
        return RIGHT if causes[0] in wanted else WRONG, causes
    if causes[0] in wanted:
        return FIRST, causes
    return LISTED if set(causes) & set(wanted) else UNLISTED, causes


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--linkpit", default=BENCHES.parent / "target/release/linkpit", help="the binary")
    linkpit = parser.parse_args().linkpit
    for name, file in SETS.items():
        grades: Counter[str] = Counter()
        for line in (BENCHES / file).read_text().splitlines():
            _, wanted, text, source, *_ = line.split("\t")
            got, causes = grade(linkpit, text.replace("\\n", "\n"), wanted.split(","))
            grades[got] += 1
            if got in (UNLISTED, UNKNOWN, WRONG):
                print(f"{got}: {source}: {wanted}; got {causes[0] if causes else 'none'}")
        print(f"\n{grades.total()} reports that it was {name}:")
        for got in (RIGHT, FIRST, LISTED, UNLISTED, UNKNOWN, WRONG):
            print(f"{grades[got]:4} {grades[got] / grades.total():4.0%}  {got}")
        print()


if __name__ == "__main__":
    main()

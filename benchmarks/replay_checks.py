"""Run `infx-check --base` on a repository's pull requests, and count what it reports.

git clone --mirror https://github.com/SemiAnalysisAI/InferenceX mirror
python3 benchmarks/replay_checks.py mirror 2112-2120 2380-2709 --findings findings.jsonl

Each pull request's last revision is held against its merge base with the main branch, on the day
of its last commit.
"""

from __future__ import annotations

import argparse
import json
import subprocess
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path

from measure import RELEASE_DIR, run

CHECKED_PATHS = ["configs", "benchmarks", "runners", "perf-changelog.yaml"]

# The commit of InferenceX that completed edition 2026-08. Older configs follow other rules.
FIRST_BASE = "dbc515b38"


def git(clone: Path, *args: str) -> str:
    """What git printed, or nothing if it failed."""
    done = subprocess.run(["git", "-C", clone, *args], capture_output=True, text=True, check=False)
    return done.stdout.strip() if done.returncode == 0 else ""


def number_range(text: str) -> range:
    first, _, last = text.partition("-")
    return range(int(first), int(last or first) + 1)


def pull_requests(clone: Path, main: str, numbers: Iterable[int]) -> Iterator[tuple[int, str]]:
    """Those that change a checked file, and whose base has edition 2026-08."""
    refs = set(git(clone, "for-each-ref", "--format=%(refname)", "refs/pull").split())
    bases = set(git(clone, "rev-list", f"{FIRST_BASE}^..{main}").split())
    for number in numbers:
        head = f"refs/pull/{number}/head"
        base = git(clone, "merge-base", main, head) if head in refs else ""
        if base in bases and git(clone, "diff", "--name-only", base, head, "--", *CHECKED_PATHS):
            yield number, head


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("clone", type=Path, help="a clone that has refs/pull/*/head")
    parser.add_argument("ranges", type=number_range, nargs="+", metavar="FIRST-LAST")
    parser.add_argument("--main", default="main")
    parser.add_argument("--findings", type=Path, required=True, help="gets one finding a line")
    parser.add_argument("--infx-check", type=Path, default=RELEASE_DIR / "infx-check")
    args = parser.parse_args()

    findings: Counter[tuple[str, str]] = Counter()
    spread: Counter[tuple[str, str]] = Counter()
    replayed = failed = 0
    with args.findings.open("w") as out:
        for number, head in pull_requests(args.clone, args.main, chain(*args.ranges)):
            sides = ["--root", args.clone, "--base", args.main, "--head", head]
            day = git(args.clone, "log", "-1", "--format=%cs", head)
            facts = ["--pr-number", str(number), "--date", day]
            command = [args.infx_check, *sides, *facts, "--format", "json"]
            found = json.loads(run(command, ok=(0, 1)).stdout)
            out.writelines(json.dumps({"pr": number, **finding}) + "\n" for finding in found)
            out.flush()
            kinds = [(finding["severity"], finding["rule"]) for finding in found]
            findings.update(kinds)
            spread.update(set(kinds))
            replayed += 1
            failed += any(severity == "error" for severity, _ in kinds)

    print(f"{replayed} pull requests, {failed} with an error")
    for (severity, rule), count in sorted(findings.items()):
        print(f"{severity:8} {rule:22} {count:4} in {spread[severity, rule]:3} pull requests")


if __name__ == "__main__":
    main()

"""Run `infx-check --base` on a repository's pull requests, and count what it reports.

git clone --mirror https://github.com/SemiAnalysisAI/InferenceX mirror
python3 benchmarks/replay_checks.py mirror --first 2400 --last 2709 --findings findings.jsonl

Each pull request's last revision is held against its merge base with the main branch, on the day
of its last commit.
"""

from __future__ import annotations

import argparse
import json
import subprocess
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from measure import RELEASE_DIR, run

CHECKED_PATHS = ["configs", "benchmarks", "runners", "perf-changelog.yaml"]


def git(clone: Path, *args: str) -> str:
    """What git printed, or nothing if it failed."""
    done = subprocess.run(["git", "-C", clone, *args], capture_output=True, text=True, check=False)
    return done.stdout.strip() if done.returncode == 0 else ""


def pull_requests(clone: Path, main: str, numbers: range) -> Iterator[tuple[int, str]]:
    """Those that change a checked file, and whose base has today's layout."""
    refs = set(git(clone, "for-each-ref", "--format=%(refname)", "refs/pull").split())
    for number in numbers:
        head = f"refs/pull/{number}/head"
        base = git(clone, "merge-base", main, head) if head in refs else ""
        has_layout = base and git(clone, "ls-tree", base, "configs/runners.yaml")
        if has_layout and git(clone, "diff", "--name-only", base, head, "--", *CHECKED_PATHS):
            yield number, head


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("clone", type=Path, help="a clone that has refs/pull/*/head")
    parser.add_argument("--main", default="main")
    parser.add_argument("--first", type=int, required=True)
    parser.add_argument("--last", type=int, required=True)
    parser.add_argument("--findings", type=Path, required=True, help="gets one finding a line")
    parser.add_argument("--infx-check", type=Path, default=RELEASE_DIR / "infx-check")
    args = parser.parse_args()

    findings: Counter[tuple[str, str]] = Counter()
    spread: Counter[tuple[str, str]] = Counter()
    replayed = failed = 0
    with args.findings.open("w") as out:
        for number, head in pull_requests(args.clone, args.main, range(args.first, args.last + 1)):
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

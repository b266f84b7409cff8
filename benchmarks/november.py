"""`full-sweep` on edition 2026-11, with every row bound and hashed, against August's generator.

python3 benchmarks/november.py NOVEMBER ../InferenceX -- \\
    python3 utils/matrix_logic/generate_sweep_configs.py

NOVEMBER holds August's entries in the later schema: the conformance data at its tag `scale`.
"""

from __future__ import annotations

import argparse
import json
import re
import shutil
import statistics
import sys
import tempfile
from pathlib import Path

import measure
from matrix import SCALE, TOP_LEVEL_KEY

RECIPE_DIR = re.compile(r"(srt-recipe-dir: *['\"]?)")


def scaled_copy(project: Path, into: Path) -> None:
    """Repeat every entry under new keys, each time with its own copy of the recipes."""
    shutil.copytree(project / "configs", into / "configs")
    for master in into.glob("configs/*-master.yaml"):
        text = master.read_text()
        copies = (
            RECIPE_DIR.sub(rf"\1copy{n}/", TOP_LEVEL_KEY.sub(rf"\1-copy{n}:", text))
            for n in range(SCALE)
        )
        master.write_text("\n".join(copies))
    for recipes in project.glob("benchmarks/*/srt-slurm-recipes"):
        for n in range(SCALE):
            shutil.copytree(recipes, into / recipes.relative_to(project) / f"copy{n}")


def bound_rows(command: measure.Command, project: Path) -> int:
    rows = json.loads(measure.run(command, project).stdout)
    if not all("recipe-fingerprint" in row for row in rows):
        sys.exit("some rows are unbound")
    return len(rows)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("november", type=Path, help="a checkout with inferencex-e2e/")
    parser.add_argument("august", type=Path, help="a checkout of InferenceX of August")
    parser.add_argument("peer", nargs="+", help="the peer's command, run in the latter")
    parser.add_argument("--bin-dir", type=Path, default=measure.RELEASE_DIR)
    parser.add_argument("--rounds", type=int, default=11)
    args = parser.parse_args()

    project: Path = args.november / "inferencex-e2e"
    masters = sorted(f"configs/{path.name}" for path in args.august.glob("configs/*-master.yaml"))
    ours = [str(args.bin_dir.resolve() / "infx-matrix"), "full-sweep"]
    peer = [*args.peer, "full-sweep", "--config-files", *masters]

    with tempfile.TemporaryDirectory() as scratch:
        scaled = Path(scratch)
        scaled_copy(project, scaled)
        rows = bound_rows(ours, project)
        # A few rows are eval-only copies, which the scaled entries share.
        if bound_rows(ours, scaled) < SCALE * rows * 0.9:
            sys.exit(f"the scaled copy does not have {SCALE} times the rows")
        runs = [(ours, project), (ours, scaled), (peer, args.august)]
        table = [[measure.run(*run).cpu_seconds for run in runs] for _ in range(args.rounds)]
    our_cpu, scaled_cpu, peer_cpu = map(statistics.median, zip(*table, strict=True))
    print(f"{rows} bound rows; CPU {our_cpu * 1000:.1f} ms against {peer_cpu * 1000:.0f} ms")

    targets = measure.Targets()
    targets.at_least("times less CPU than the peer", peer_cpu / our_cpu, 15)
    targets.at_most(f"CPU growth at {SCALE} times the size", scaled_cpu / our_cpu, SCALE * 1.2)
    return targets.exit_code()


if __name__ == "__main__":
    sys.exit(main())

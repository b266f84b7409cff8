"""CPU time of a full `infx-check --base`, git included, against InferenceX loading its masters.

cargo build --release --no-default-features --bin infx-check
python3 benchmarks/check.py CHECKOUT --peer-python python3
"""

from __future__ import annotations

import argparse
import statistics
import sys
from pathlib import Path

from measure import RELEASE_DIR, Targets, run

# The peer times itself, so that starting Python and importing pydantic do not count against it.
LOAD_MASTERS = """
import sys, time
sys.dont_write_bytecode = True
sys.path.insert(0, "utils/matrix_logic")
from validation import load_config_files
started = time.process_time()
load_config_files(["configs/amd-master.yaml", "configs/nvidia-master.yaml"])
print(time.process_time() - started)
"""


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("checkout", type=Path, help="a clone of InferenceX")
    parser.add_argument("--peer-python", required=True, help="a Python with pydantic and PyYAML")
    parser.add_argument("--base", default="HEAD~1")
    parser.add_argument("--bin-dir", type=Path, default=RELEASE_DIR)
    parser.add_argument("--rounds", type=int, default=9)
    args = parser.parse_args()

    check = args.bin_dir.resolve() / "infx-check"
    rounds = [
        (
            run([check, "--base", args.base], args.checkout, ok=(0, 1)).cpu_seconds,
            run([check], args.checkout, ok=(0, 1)).cpu_seconds,
            float(run([args.peer_python, "-c", LOAD_MASTERS], args.checkout).stdout),
        )
        for _ in range(args.rounds)
    ]

    change, whole, peer = (statistics.median(column) for column in zip(*rounds, strict=True))
    print(f"infx-check --base {change * 1e3:.0f} ms, peer {peer * 1e3:.0f} ms of CPU")
    print(f"without a base, following every script: {whole * 1e3:.0f} ms")
    targets = Targets()
    targets.at_most("share of the peer's CPU", change / peer, 1.0)
    return targets.exit_code()


if __name__ == "__main__":
    sys.exit(main())

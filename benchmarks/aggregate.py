"""Aggregates an hour's replay of 20,000 requests, beside InferenceX's own aggregation.

The rows are invented, with as many keys as AIPerf's. Both results must agree.

Usage: python3 benchmarks/aggregate.py [INFERENCEX_CHECKOUT] [--metrics-megabytes 1000]
"""

from __future__ import annotations

import argparse
import json
import math
import os
import random
import sys
import tempfile
import uuid
from pathlib import Path

from measure import RELEASE_DIR, Command, Targets, median_cpu_seconds, peak_megabytes, run

ROUNDS = 3
SECOND = 10**9
START = 1_782_000_000 * SECOND
UNREAD_METRICS = 28
JOB = {"SCENARIO_TYPE": "agentic-coding", "KV_OFFLOADING": "none", "CONC": "64", "TP": "8"}


def row(index: int, rows: int, draw: random.Random) -> dict[str, object]:
    start = START + index * 3600 * SECOND // rows
    output, ttft, itl = draw.randint(2, 100), draw.uniform(50, 4000), draw.uniform(8, 40)
    latency = ttft + itl * (output - 1)
    metrics = {
        "time_to_first_token": ttft,
        "request_latency": latency,
        "inter_token_latency": itl,
        "full_response_inter_token_latency": itl * 1.01,
        "input_sequence_length": draw.randint(2_000, 250_000),
        "output_sequence_length": output,
        "inter_chunk_latency": [draw.uniform(8, 40) for _ in range(output // 4)],
        **{f"http_req_timing_{n}": draw.uniform(0, 100) for n in range(UNREAD_METRICS)},
    }
    ids = ["x_request_id", "x_correlation_id", "root_correlation_id", "worker_id"]
    metadata = {
        **{name: str(uuid.UUID(int=draw.getrandbits(128))) for name in ids},
        **dict.fromkeys(["conversation_id", "source_trace_id"], f"trace_{index % 393}"),
        **dict.fromkeys(["turn_index", "source_outer_idx"], index // 393),
        **dict.fromkeys(["credit_issued_ns", "request_start_ns", "request_ack_ns"], start),
        "request_end_ns": start + int(latency * 1e6),
        "benchmark_phase": "profiling",
    }
    with_units = {name: {"value": value, "unit": "ms"} for name, value in metrics.items()}
    return {"metadata": metadata, "metrics": with_units}


def write_replay(folder: Path, rows: int) -> None:
    draw = random.Random(13)
    with (folder / "profile_export.jsonl").open("w") as file:
        for index in range(rows):
            print(json.dumps(row(index, rows, draw), separators=(",", ":")), file=file)
    summary = {"request_count": {"avg": rows}}
    (folder / "profile_export_aiperf.json").write_text(json.dumps(summary))


def write_server_metrics(folder: Path, megabytes: int) -> None:
    """One counter, with as many series of an hour's time slices as fill the size."""
    slices = [{"start_ns": START, "end_ns": START + SECOND, "total": 1.5, "rate": 1.5}] * 3600
    series = json.dumps({"stats": {"total": 1}, "timeslices": slices}, indent=2)
    with (folder / "server_metrics_export.json").open("w") as file:
        file.write('{"metrics": {"vllm:prompt_tokens": {"series": [' + series)
        file.writelines("," + series for _ in range(megabytes * 10**6 // len(series)))
        file.write("]}}}")


def differences(theirs: object, ours: object, path: str = "") -> list[str]:
    """Where `ours` lacks a value of `theirs`, or has another."""
    if isinstance(theirs, dict) and isinstance(ours, dict):
        nested = (differences(theirs[key], ours.get(key), f"{path}.{key}") for key in theirs)
        return [difference for found in nested for difference in found]
    if isinstance(theirs, int | float) and isinstance(ours, int | float):
        is_same = math.isclose(theirs, ours, abs_tol=1.1e-5)
    else:
        is_same = theirs == ours
    return [] if is_same else [f"{path}: {theirs} against {ours}"]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checkout", type=Path, nargs="?", help="InferenceX, as the peer")
    parser.add_argument("--binary", type=Path, default=RELEASE_DIR / "infx-results")
    parser.add_argument("--rows", type=int, default=20_000)
    parser.add_argument("--metrics-megabytes", type=int, default=1000)
    args = parser.parse_args()
    os.environ.update(JOB, ENABLE_AGENTX_POWER="0", RESULT_FILENAME="theirs")
    ours: Command = [args.binary.resolve(), "process", "--name", "ours"]
    targets = Targets()
    with tempfile.TemporaryDirectory() as scratch:
        job = Path(scratch)
        artifacts = job / "results" / "aiperf_artifacts"
        artifacts.mkdir(parents=True)
        write_replay(artifacts, args.rows)
        commands = [ours]
        if args.checkout:
            os.environ.update(PYTHONPATH=str(args.checkout.resolve()), PYTHONDONTWRITEBYTECODE="1")
            module = "utils.agentic.aggregation.process_agentic_result"
            commands.append([sys.executable, "-m", module])
        seconds = median_cpu_seconds(commands, ROUNDS, job)
        for name, command, cpu in zip(["infx", "InferenceX"], commands, seconds, strict=False):
            print(f"{name}: {cpu:.3f} s of CPU, {peak_megabytes(command, job):.0f} MB")
        if args.checkout:
            results = [json.loads((job / f"{it}.json").read_text()) for it in ["theirs", "ours"]]
            if found := differences(results[0], results[1]):
                sys.exit("the results differ:\n" + "\n".join(found))
            targets.at_least("times less CPU than InferenceX", seconds[1] / seconds[0], 20)

        write_server_metrics(artifacts, args.metrics_megabytes)
        what = f"with {args.metrics_megabytes} MB of server metrics"
        print(f"{what}: {run(ours, job).cpu_seconds:.1f} s of CPU")
        targets.at_most(f"{what}, MB", peak_megabytes(ours, job), 50)
    return targets.exit_code()


if __name__ == "__main__":
    sys.exit(main())

"""The load generator against its peers: accuracy, CPU and memory.

The simulated server runs on one core and each client in turn on another. For example:

    python3 benchmarks/load.py --tokenizer ./gpt2 --vllm-bench ./vllm-bench

Linux only. It needs two cores, taskset and GNU time.
"""

from __future__ import annotations

import argparse
import json
import os
import shlex
import shutil
import statistics
import subprocess
import sys
import tempfile
import urllib.request
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import measure

OURS = "infx-bench"
PEER = "vllm-bench"
PROMPT_TOKENS = 128


@dataclass(frozen=True)
class Scenario:
    name: str
    streams: int
    requests: int
    output_tokens: int
    ttft_ms: int
    step_ms: int


SCENARIOS = [
    Scenario("paced-64", 64, 128, 256, ttft_ms=100, step_ms=20),
    Scenario("paced-1024", 1024, 2048, 256, ttft_ms=100, step_ms=20),
    Scenario("unpaced", 64, 1280, 2048, ttft_ms=0, step_ms=0),
    Scenario("paced-4096", 4096, 8192, 256, ttft_ms=100, step_ms=20),
    Scenario("paced-16384", 16384, 32768, 32, ttft_ms=1000, step_ms=250),
]


@dataclass(frozen=True)
class Figures:
    """One client's run of one scenario."""

    reported_ttft_ms: float
    true_ttft_ms: float
    cpu_seconds: float
    megabytes: float
    events_per_second: float

    @property
    def ttft_error_ms(self) -> float:
        return abs(self.reported_ttft_ms - self.true_ttft_ms)


def on_core(index: int, command: Sequence[str]) -> list[str]:
    return ["taskset", "--cpu-list", str(sorted(os.sched_getaffinity(0))[index]), *command]


@contextmanager
def simulator(binary: str, scenario: Scenario) -> Iterator[str]:
    """A new server on the first core, and its URL."""
    schedule = [f"--ttft-ms={scenario.ttft_ms}", f"--step-ms={scenario.step_ms}"]
    command = on_core(0, [binary, "sim", "--port=0", *schedule])
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        assert server.stdout is not None
        try:
            yield server.stdout.readline().split()[-1]
        finally:
            server.terminate()


def true_ttft_ms(url: str) -> float:
    """The mean that the server measured, from a request's arrival to writing its first token."""
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    lines = direct.open(f"{url}/metrics").read().decode().splitlines()
    figures = {line.split("{")[0]: float(line.split()[-1]) for line in lines if line[0] != "#"}
    name = "vllm:time_to_first_token_seconds"
    return 1000 * figures[f"{name}_sum"] / figures[f"{name}_count"]


def run_client(client: Sequence[str], scenario: Scenario, tokenizer: str, url: str) -> Figures:
    """All clients take the same flags. CPU and memory are those of the whole process."""
    gnu_time = shutil.which("time") or sys.exit("install GNU time to measure memory")
    with tempfile.TemporaryDirectory() as folder:
        flags = [
            *["--backend=vllm", f"--base-url={url}", "--model=sim", f"--tokenizer={tokenizer}"],
            *["--dataset-name=random", f"--random-input-len={PROMPT_TOKENS}", "--ignore-eos"],
            *[f"--random-output-len={scenario.output_tokens}", "--disable-tqdm"],
            *[f"--num-prompts={scenario.requests}", f"--max-concurrency={scenario.streams}"],
            *["--save-result", f"--result-dir={folder}", "--result-filename=result.json"],
        ]
        timed = [gnu_time, "--format=%M", f"--output={folder}/peak", *client, *flags]
        usage = measure.run(on_core(1, timed))
        result = json.loads(Path(folder, "result.json").read_text())
        megabytes = int(Path(folder, "peak").read_text()) * 1024 / 1e6
    counted, sent = result["total_output_tokens"], scenario.requests * scenario.output_tokens
    if counted != sent:
        print(f"{scenario.name}: {shlex.join(client)} counted {counted} of {sent} tokens")
    # A peer that miscounts a little has still done the work.
    if abs(counted - sent) > (0 if "infx" in result else sent / 100):
        sys.exit("the run is not comparable")
    return Figures(
        reported_ttft_ms=result["mean_ttft_ms"],
        true_ttft_ms=true_ttft_ms(url),
        cpu_seconds=usage.cpu_seconds,
        megabytes=megabytes,
        events_per_second=result["output_throughput"],
    )


Runs = dict[str, list[Figures]]


def median(runs: Sequence[Figures], figure: Callable[[Figures], float]) -> float:
    return statistics.median(map(figure, runs))


def print_medians(scenario: Scenario, runs: Runs) -> None:
    events = scenario.requests * scenario.output_tokens
    for client, rounds in runs.items():
        cpu_seconds = median(rounds, lambda run: run.cpu_seconds)
        print(
            f"{scenario.name:<12} {client:<11}"
            f" TTFT {median(rounds, lambda run: run.reported_ttft_ms):7.2f} ms"
            f" (true {median(rounds, lambda run: run.true_ttft_ms):7.2f},"
            f" error {median(rounds, lambda run: run.ttft_error_ms):7.3f})"
            f"  CPU {cpu_seconds:6.2f} s ({1e6 * cpu_seconds / events:5.2f} us/event)"
            f"  {median(rounds, lambda run: run.megabytes):4.0f} MB"
            f"  {median(rounds, lambda run: run.events_per_second):9.0f} events/s",
            flush=True,
        )


def judge(scenario: Scenario, runs: Runs, targets: measure.Targets) -> None:
    def times_lower(what: str, figure: Callable[[Figures], float], target: float) -> None:
        ratio = median(runs[PEER], figure) / median(runs[OURS], figure)
        targets.at_least(f"{scenario.name}: {what}, times lower than {PEER}", ratio, target)

    if scenario.name == "paced-1024":
        times_lower("error in mean TTFT", lambda run: run.ttft_error_ms, 4)
        times_lower("CPU", lambda run: run.cpu_seconds, 1.4)
    elif scenario.name == "unpaced":
        times_lower("CPU per event", lambda run: run.cpu_seconds, 3)
    elif scenario.name == "paced-4096":
        times_lower("peak memory", lambda run: run.megabytes, 4)


def main() -> int:
    names = [scenario.name for scenario in SCENARIOS]
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--infx-bench", default=str(measure.RELEASE_DIR / "infx-bench"))
    parser.add_argument("--vllm-bench", required=True, type=shlex.split, metavar="COMMAND")
    parser.add_argument(
        "--inferencex", type=shlex.split, metavar="COMMAND", help="python benchmark_serving.py"
    )
    parser.add_argument("--tokenizer", required=True, help="a folder with gpt2's tokenizer")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--scenarios", nargs="+", choices=names, default=names)
    args = parser.parse_args()

    clients = {OURS: [args.infx_bench, "run"], PEER: args.vllm_bench}
    if args.inferencex:
        clients["InferenceX"] = args.inferencex
    targets = measure.Targets()
    for scenario in (scenario for scenario in SCENARIOS if scenario.name in args.scenarios):
        runs: Runs = {name: [] for name in clients}
        for _ in range(args.rounds):
            for name, client in clients.items():
                with simulator(args.infx_bench, scenario) as url:
                    runs[name].append(run_client(client, scenario, args.tokenizer, url))
        print_medians(scenario, runs)
        judge(scenario, runs, targets)
    return targets.exit_code()


if __name__ == "__main__":
    sys.exit(main())

"""Trace replay against AIPerf: start-up, CPU and accuracy. And ours alone on a full-sized corpus.

    python3 -m venv peer && peer/bin/pip install agentx-harness==1.0.7
    python3 benchmarks/replay.py --tokenizer ./gpt2 --aiperf 'peer/bin/aiperf profile'

The traces are invented, and the server is this script. Linux only. It needs GNU time, and
2 GB in the temporary folder.
"""

from __future__ import annotations

import argparse
import contextlib
import ctypes
import json
import os
import random
import re
import resource
import shlex
import shutil
import socketserver
import statistics
import sys
import tempfile
import threading
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import measure

BLOCK = 64
API_SECONDS, PAUSE_SECONDS = 0.5, 1.0
TTFT_SECONDS, STEP_SECONDS = 0.1, 0.005
PR_SET_CHILD_SUBREAPER = 36


class Ids:
    """A prompt that grows. Its JSON is kept, since making gigabytes of it anew would be slow."""

    def __init__(self, fresh: Iterator[int]) -> None:
        self.fresh, self.blocks, self.json = fresh, 0, ""

    def call(self, t: float, blocks: int, rng: random.Random) -> str:
        for _ in range(blocks - self.blocks):
            self.json += f",{next(self.fresh)}"
        self.blocks = max(blocks, self.blocks)
        return (
            f'{{"t":{t},"type":"n","model":"m","in":{self.blocks * BLOCK},'
            f'"out":{rng.randint(40, 120)},"api_time":{API_SECONDS},"hash_ids":[{self.json[1:]}]}}'
        )


def trace(number: int, calls: int, longest: int, *, subagents: bool) -> str:
    """A session that grows to `longest` tokens. With `subagents`, they make half of its calls."""
    rng, fresh = random.Random(number), iter(range(1, 10**9))
    root, entries, made = Ids(fresh), list[str](), 0
    step = API_SECONDS + PAUSE_SECONDS
    while made < calls:
        t = made * step
        if subagents and len(entries) % 11 == 10 and calls - made > 10:
            own = Ids(fresh)
            inner = [own.call(t + turn * step, 200 + 100 * turn, rng) for turn in range(10)]
            entries.append(
                f'{{"t":{t},"type":"subagent","agent_id":"a{made}","subagent_type":"Explore",'
                f'"status":"completed","models":["m"],"requests":[{",".join(inner)}]}}'
            )
            made += len(inner)
        else:
            made += 1
            entries.append(root.call(t, longest // BLOCK * made // calls, rng))
    head = f'"id":"t{number:03}","models":["m"],"block_size":{BLOCK},"hash_id_scope":"local"'
    return f'{{{head},"requests":[{",".join(entries)}]}}\n'


@dataclass
class Seen:
    """A request, by the server's clock."""

    arrived: float
    size: int
    first_token: float = 0.0
    ended: float = 0.0


class Server(socketserver.ThreadingTCPServer):
    daemon_threads = True
    request_queue_size = 1024

    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), Handler)
        self.seen: dict[str, Seen] = {}


class Handler(socketserver.StreamRequestHandler):
    """Streams tokens on a fixed schedule. It does not parse bodies, which would make it late."""

    server: Server
    disable_nagle_algorithm = True

    def handle(self) -> None:
        with contextlib.suppress(ConnectionError):
            while line := self.rfile.readline():
                arrived = time.perf_counter()
                fields = [field.decode().split(":", 1) for field in iter(self.next_field, b"")]
                headers = {name.lower(): value.strip() for name, value in fields}
                body = self.rfile.read(int(headers.get("content-length", 0)))
                if asked := line.startswith(b"POST") and re.search(rb'_tokens": ?(\d+)', body):
                    seen = self.server.seen[headers["x-request-id"]] = Seen(arrived, len(body))
                    self.stream(seen, int(asked[1]))
                else:
                    self.wfile.write(b"HTTP/1.1 404 Not Found\r\nContent-Length: 0\r\n\r\n")

    def next_field(self) -> bytes:
        return self.rfile.readline().strip()

    def stream(self, seen: Seen, tokens: int) -> None:
        self.wfile.write(
            b"HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\n"
            b"Transfer-Encoding: chunked\r\n\r\n"
        )
        token = chunk(event(choices=[{"index": 0, "delta": {"content": " the"}}]))
        for number in range(tokens):
            due = seen.arrived + TTFT_SECONDS + number * STEP_SECONDS
            time.sleep(max(0.0, due - time.perf_counter()))
            seen.first_token = seen.first_token or time.perf_counter()
            self.wfile.write(token)
        finish = event(choices=[{"index": 0, "delta": {}, "finish_reason": "length"}])
        counts = {"prompt_tokens": seen.size // 3, "completion_tokens": tokens}
        last = chunk(finish + event(choices=[], usage=counts) + "data: [DONE]\n\n") + chunk("")
        seen.ended = time.perf_counter()
        self.wfile.write(last)


def event(**fields: object) -> str:
    return f"data: {json.dumps({'object': 'chat.completion.chunk', **fields})}\n\n"


def chunk(text: str) -> bytes:
    return f"{len(text):x}\r\n{text}\r\n".encode()


@dataclass(frozen=True)
class Figures:
    first_request_seconds: float
    cpu_seconds: float
    megabytes: float
    lateness_ms: float
    ttft_error_ms: float


def children_cpu_seconds() -> float:
    """AIPerf leaves some of its processes to be reaped by others, and their time counts too."""
    with contextlib.suppress(ChildProcessError):
        while True:
            os.wait()
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def replay(name: str, command: Sequence[str], folder: Path) -> Figures:
    """Runs a client in `folder` against a new server. Memory is that of its largest process."""
    gnu_time = shutil.which("time") or sys.exit("install GNU time to measure memory")
    with Server() as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        url = f"http://127.0.0.1:{server.server_address[1]}"
        timed = [gnu_time, "--format=%M", "--output=peak", *command, "--url", url]
        cpu_before, launched = children_cpu_seconds(), time.perf_counter()
        measure.run([*timed, "--output-artifact-dir", name], folder)
        cpu_seconds = children_cpu_seconds() - cpu_before
        server.shutdown()

    lines = (folder / name / "profile_export.jsonl").read_text().splitlines()
    rows = [row for row in map(json.loads, lines) if row["metadata"]["benchmark_phase"] != "warmup"]
    turns, errors = dict[tuple[str, int], Seen](), list[float]()
    for row in rows:
        about = row["metadata"]
        seen = server.seen[about["x_request_id"]]
        turns[about["x_correlation_id"], about["turn_index"]] = seen
        true_ms = 1000 * (seen.first_token - seen.arrived)
        errors.append(abs(row["metrics"]["time_to_first_token"]["value"] - true_ms))
    lateness = [
        1000 * (seen.arrived - before.ended - PAUSE_SECONDS)
        for (stream, turn), seen in turns.items()
        if (before := turns.get((stream, turn - 1)))
    ]
    figures = Figures(
        first_request_seconds=min(seen.arrived for seen in server.seen.values()) - launched,
        cpu_seconds=cpu_seconds,
        megabytes=int((folder / "peak").read_text()) * 1024 / 1e6,
        lateness_ms=statistics.median(lateness),
        ttft_error_ms=statistics.median(errors),
    )
    kilobytes = statistics.median(seen.size for seen in turns.values()) / 1000
    print(
        f"{name:<11} first request after {figures.first_request_seconds:.2f} s,"
        f" CPU {figures.cpu_seconds:.2f} s, {figures.megabytes:.0f} MB; {len(rows)} requests of"
        f" {kilobytes:.0f} kB, {figures.lateness_ms:.2f} ms late,"
        f" TTFT off by {figures.ttft_error_ms:.2f} ms (medians)",
        flush=True,
    )
    return figures


def flags(tokenizer: str, corpus: str, lanes: int, seconds: int, warm_ups: int) -> list[str]:
    """What InferenceX passes, with local traces."""
    return shlex.split(
        "--scenario inferencex-agentx-mvp --endpoint /v1/chat/completions --endpoint-type chat"
        f" --streaming --model m --concurrency {lanes} --benchmark-duration {seconds}"
        " --stats-interval 30 --random-seed 42 --failed-request-threshold 0.1"
        " --trajectory-start-min-ratio 0.25 --trajectory-start-max-ratio 0.75"
        f" --warmup-requests-per-lane {warm_ups} --trace-idle-gap-cap-seconds 300"
        " --warmup-grace-period 1800 --use-server-token-count --no-gpu-telemetry"
        " --num-dataset-entries 393 --slice-duration 1.0 --unsafe-override"
        f" --custom-dataset-type weka_trace --input-file {corpus}"
    ) + ["--tokenizer", str(Path(tokenizer).resolve())]


def against_peer(args: argparse.Namespace, folder: Path, targets: measure.Targets) -> None:
    (folder / "traces").mkdir()
    for number in range(40):
        text = trace(number, 60, 250_000, subagents=False)
        (folder / "traces" / f"{number:03}.json").write_text(text)
    common = flags(args.tokenizer, "traces", lanes=16, seconds=60, warm_ups=10)
    ours = replay("infx-bench", [args.infx_bench, "replay", *common], folder)
    if not args.aiperf:
        return
    peer = replay("aiperf", [*args.aiperf, *common], folder)
    for what, ratio, target in [
        ("first request", peer.first_request_seconds / ours.first_request_seconds, 30),
        ("CPU", peer.cpu_seconds / ours.cpu_seconds, 20),
        ("lateness", peer.lateness_ms / ours.lateness_ms, 5),
        ("error in TTFT", peer.ttft_error_ms / ours.ttft_error_ms, 5),
    ]:
        targets.at_least(f"{what}, times lower than AIPerf", ratio, target)


def write_full_corpus(path: Path) -> None:
    """393 sessions and 98,800 calls, as InferenceX's default corpus has."""
    with path.open("w") as corpus:
        for number in range(393):
            calls = 98_800 // 393 + (number < 98_800 % 393)
            longest = 990_000 - 2000 * (number * 151 % 393)
            corpus.write(trace(number, calls, longest, subagents=True))


def full_size(args: argparse.Namespace, folder: Path, targets: measure.Targets) -> None:
    write_full_corpus(folder / "traces.jsonl")
    common = flags(args.tokenizer, "traces.jsonl", lanes=256, seconds=15, warm_ups=1)
    ours = replay("full-size", [args.infx_bench, "replay", *common], folder)
    targets.at_most("full size: seconds to the first request", ours.first_request_seconds, 10)
    targets.at_most("full size: peak memory in MB", ours.megabytes, 1000)


def main() -> int:
    scenarios = {"peer": against_peer, "full-size": full_size}
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--infx-bench", default=str(measure.RELEASE_DIR / "infx-bench"))
    parser.add_argument("--aiperf", type=shlex.split, metavar="COMMAND", help="aiperf profile")
    parser.add_argument("--tokenizer", required=True, help="a folder with gpt2's tokenizer")
    parser.add_argument("--scenarios", nargs="+", choices=scenarios, default=list(scenarios))
    args = parser.parse_args()
    # Clients run in a temporary folder.
    args.infx_bench = os.path.abspath(shutil.which(args.infx_bench) or args.infx_bench)
    if args.aiperf:
        args.aiperf[0] = os.path.abspath(shutil.which(args.aiperf[0]) or args.aiperf[0])

    # Each job of InferenceX starts without a prepared corpus.
    os.environ["AIPERF_DATASET_MMAP_CACHE_ENABLED"] = "false"
    ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    targets = measure.Targets()
    for name in args.scenarios:
        with tempfile.TemporaryDirectory() as folder:
            scenarios[name](args, Path(folder), targets)
    return targets.exit_code()


if __name__ == "__main__":
    sys.exit(main())

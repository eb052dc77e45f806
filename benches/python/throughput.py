"""Times one extraction job by `molde batch`, by `engine.map`, by an earlier release, or on Ray.

    python benches/python/throughput.py --model MODEL.gguf --schema SCHEMA.json RECORDS.jsonl

Each is a whole process, with its imports and the loading of the model. They take turns. With --ray,
run it under scripts/loopback_only.py; the cluster's own start is then timed apart.
"""

import argparse
import json
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

Way = Callable[[argparse.Namespace, Path, Path], None]

MAP = """
import json, sys, molde_llm
model, schema, records, threads, output = sys.argv[1:]
texts = [json.loads(line)["text"] for line in open(records)]
replies = molde_llm.Engine(model, threads=int(threads)).map(texts, json.load(open(schema)))
open(output, "w").writelines(reply.text + "\\n" for reply in replies)
"""


def by_release(given: argparse.Namespace, records: Path, output: Path) -> None:
    by_batch(argparse.Namespace(**{**vars(given), "binary": given.release}), records, output)


def by_batch(given: argparse.Namespace, records: Path, output: Path) -> None:
    options = ["--model", given.model, "--schema", given.schema, "--threads", str(given.threads)]
    command = [given.binary, "batch", *options, records, "--output", output]
    ended = subprocess.run(command, check=False, text=True, stderr=subprocess.PIPE)
    # With 3, some record has no value.
    if ended.returncode not in (0, 3):
        sys.exit(ended.stderr)


def by_map(given: argparse.Namespace, records: Path, output: Path) -> None:
    arguments = [given.model, given.schema, records, str(given.threads), output]
    subprocess.run([sys.executable, "-c", MAP, *arguments], check=True)


def by_ray(given: argparse.Namespace, records: Path, output: Path) -> None:
    import ray
    from molde_llm.ray import Extraction

    schema = json.loads(Path(given.schema).read_text())
    job = Extraction(given.model, schema, actors=1, threads=given.threads)
    job.write(ray.data.read_json(str(records)), output)


def start_ray(threads: int) -> None:
    import socket

    if [name for _, name in socket.if_nameindex()] != ["lo"]:
        sys.exit("run --ray under scripts/loopback_only.py")
    import ray

    begun = time.perf_counter()
    ray.init(num_cpus=threads + 1, include_dashboard=False)
    print(f"Ray started in {time.perf_counter() - begun:.1f} s")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("records", type=Path, help="JSON Lines with `text`")
    parser.add_argument("--model", required=True)
    parser.add_argument("--schema", required=True)
    parser.add_argument("--binary", default=Path(sys.executable).with_name("molde"))
    parser.add_argument("--counts", type=int, nargs="+", default=[200], help="records in a job")
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--ray", action="store_true", help="compare Ray, and not batch, with map")
    parser.add_argument("--release", help="compare this `molde`, and not map, with batch")
    given = parser.parse_args()

    rival = by_release if given.release else by_map
    ways: list[Way] = [by_map, by_ray] if given.ray else [by_batch, rival]
    if given.ray:
        start_ray(given.threads)
    texts = [json.loads(line)["text"] for line in given.records.read_text().splitlines()]
    for count in given.counts:
        seconds: dict[Way, list[float]] = {way: [] for way in ways}
        for round in range(given.rounds):
            for way in reversed(ways) if round % 2 else ways:
                with tempfile.TemporaryDirectory() as folder:
                    records = Path(folder, "records.jsonl")
                    rows = ({"id": id, "text": texts[id % len(texts)]} for id in range(count))
                    records.write_text("".join(json.dumps(row) + "\n" for row in rows))
                    begun = time.perf_counter()
                    way(given, records, Path(folder, "results.jsonl"))
                    seconds[way].append(time.perf_counter() - begun)
        for way, times in seconds.items():
            ratio = statistics.median(a / b for a, b in zip(times, seconds[ways[0]], strict=True))
            each = ", ".join(f"{it:.1f}" for it in times)
            print(f"{count} records {way.__name__}: {each} s; median ratio {ratio:.3f}", flush=True)


if __name__ == "__main__":
    main()

"""Times a step of molde, llguidance, XGrammar and GLRMask from Python, on MaskBench.

    python benches/python/masks.py --vocab vocab/llama-bpe.gguf --every 8 maskbench

A step is one mask, written into the caller's array, plus one accept. Each engine has a process of
its own, since some schemas take a peer minutes or end it. They take turns of 50 schemas.
"""

import argparse
import itertools
import json
import multiprocessing
import sys
import time
from dataclasses import dataclass
from multiprocessing.connection import Connection
from pathlib import Path

import numpy as np
import tiktoken
from mask_engines import ENGINES, Steps, llama_3

TURN = 50


@dataclass
class Case:
    schema: str
    texts: list[tuple[list[int], bool]]
    """The tokens of each instance, and whether it is valid."""


@dataclass
class Run:
    first_ns: int
    step_ns: np.ndarray
    cpu_ns: int
    """Of all steps and the loop around them. Other work on the machine does not add to it."""


def read_case(file: Path, encoding: tiktoken.Encoding) -> Case:
    group = json.loads(file.read_text())
    texts = [
        (encoding.encode_ordinary(json.dumps(test["data"], ensure_ascii=False)), test["valid"])
        for test in group.get("tests", [])
    ]
    return Case(json.dumps(group["schema"]), texts)


def replay(start: Steps, mask: np.ndarray, tokens: list[int], times: list[int]) -> tuple[bool, int]:
    """Whether the text is accepted, and the CPU time that its steps took."""
    fill, arguments, accept, can_stop = start
    words, now = mask.data, time.perf_counter_ns
    begun, is_taken = time.process_time_ns(), True
    for token in tokens:
        before = now()
        fill(*arguments)
        is_taken = words[token >> 5] >> (token & 31) & 1 == 1 and accept(token)
        times.append(now() - before)
        if not is_taken:
            break
    cpu_ns = time.process_time_ns() - begun
    return bool(is_taken and can_stop()), cpu_ns


def serve(name: str, given: argparse.Namespace, pipe: Connection) -> None:
    """Answers each case with a `Run`, or with `None` if the engine refuses it or errs."""
    encoding = llama_3(given.vocab)
    mask = np.zeros(-(-encoding.n_vocab // 32), dtype=np.int32)
    engine = ENGINES[name](encoding, mask, given.widest)
    pipe.send(None)
    while True:
        case = pipe.recv()
        times: list[int] = []
        try:
            begun = time.perf_counter_ns()
            start = engine(case.schema)
            fill, arguments, *_ = start()
            fill(*arguments)
            first_ns = time.perf_counter_ns() - begun
            results = [replay(start(), mask, tokens, times) for tokens, _ in case.texts]
        except Exception:  # noqa: BLE001 (each engine refuses in its own way)
            pipe.send(None)
            continue
        passes = [taken for taken, _ in results] == [valid for _, valid in case.texts]
        run = Run(first_ns, np.array(times, dtype=np.int64), sum(ns for _, ns in results))
        pipe.send(run if passes else None)


class Contender:
    def __init__(self, name: str, given: argparse.Namespace) -> None:
        self.name, self.given = name, given
        self.runs: list[Run | None] = []
        self.lost = 0
        self.start()

    def start(self) -> None:
        context = multiprocessing.get_context("spawn")
        self.pipe, theirs = context.Pipe()
        arguments = (self.name, self.given, theirs)
        self.process = context.Process(target=serve, args=arguments, daemon=True)
        self.process.start()
        theirs.close()
        self.pipe.recv()

    def take(self, case: Case, patience: float) -> None:
        self.pipe.send(case)
        try:
            if self.pipe.poll(patience):
                return self.runs.append(self.pipe.recv())
        except EOFError:
            pass
        self.runs.append(None)
        self.lost += 1
        self.process.kill()
        self.start()


def report(contenders: list[Contender]) -> None:
    common = [all(runs) for runs in zip(*(it.runs for it in contenders), strict=True)]
    print("| µs | Passes | Timed out or crashed | Mean | p50 | p99 | Mean, CPU | First mask, p50 |")
    print("|---" * 8 + "|")
    own = None
    for contender in contenders:
        runs = list(filter(None, itertools.compress(contender.runs, common)))
        steps = np.concatenate([run.step_ns for run in runs])
        cpu = sum(run.cpu_ns for run in runs) / len(steps)
        first = np.median([run.first_ns for run in runs])
        row = np.array([steps.mean(), *np.percentile(steps, [50, 99]), cpu, first]) / 1000
        own = row if own is None else own
        cells = [f"{it:,.2f} ({it / ours:.2f}×)" for it, ours in zip(row, own, strict=True)]
        passes = sum(map(bool, contender.runs))
        print(f"| {contender.name} | {passes} | {contender.lost} | {' | '.join(cells)} |")
    print(f"\nAll pass {sum(common)} of {len(common)} schemas, with {len(steps):,} steps.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path, help="MaskBench's files")
    parser.add_argument("--vocab", type=Path, required=True, help="Llama 3's llama-bpe.gguf")
    parser.add_argument("--every", type=int, default=1, help="take only every Nth file")
    parser.add_argument("--patience", type=float, default=20, help="seconds for one schema")
    parser.add_argument("--engines", nargs="+", choices=ENGINES, default=list(ENGINES))
    parser.add_argument("--widest", action="store_true", help="and not molde's default style")
    given = parser.parse_args()

    encoding = llama_3(given.vocab)
    contenders = [Contender(name, given) for name in given.engines]
    files = sorted(given.folder.glob("*.json"))[:: given.every]
    for start in range(0, len(files), TURN):
        cases = [read_case(file, encoding) for file in files[start : start + TURN]]
        for contender in contenders:
            for case in cases:
                contender.take(case, given.patience)
        print(f"\r{start + len(cases)} of {len(files)}", end="", file=sys.stderr)
    print(file=sys.stderr)
    for contender in contenders:
        contender.process.kill()
    report(contenders)


if __name__ == "__main__":
    main()

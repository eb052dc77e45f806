"""Times each feature through each interface, on short and on long texts.

    python benches/python/interfaces.py --model smollm2-360m --bench target/release/molde-bench

Each cell is the mean seconds for a text that has not been sent before. The command is a whole
process each time, and `batch` one for all the texts. The others are warm.
"""

import argparse
import json
import random
import socket
import subprocess
import sys
import tempfile
import time
import urllib.request
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from subprocess import PIPE
from typing import Any

import molde_llm

NAMES = ["Ines Prado", "Kwame Mensah", "Li Wen", "Oskar Berg", "Farah Aziz", "Tomas Novak"]
THINGS = ["desk", "lamp", "chair", "shelf", "mirror", "rug", "kettle", "clock", "vase", "bench"]
COLOURS = ["red", "green", "blue", "black", "white", "grey", "brown", "pink", "gold", "teal"]
MAX_TOKENS = 80
EXAMPLES = 30


def record(**properties: dict[str, Any]) -> dict[str, Any]:
    closed = {"required": list(properties), "additionalProperties": False}
    return {"type": "object", "properties": properties, **closed}


ORDER = record(customer={"type": "string"}, order={"type": "integer"})
PRODUCT = record(product={"enum": [f"{colour} {it}" for colour in COLOURS for it in THINGS]})
COLOUR = record(colour={"enum": COLOURS})


@dataclass
class Feature:
    schema: dict[str, Any]
    switches: dict[str, bool] = field(default_factory=dict)
    is_tool: bool = False
    is_learnt: bool = False


FEATURES = {
    "Extraction": Feature(ORDER),
    "Streamed": Feature(ORDER, {"stream": True}),
    "Confidence": Feature(ORDER, {"confidence": True}),
    "Quotes": Feature(ORDER, {"quote": True}),
    "Finishing": Feature(ORDER, {"finish": True}),
    "100 options": Feature(PRODUCT),
    "A tool": Feature(ORDER, is_tool=True),
    "A fit": Feature(COLOUR, is_learnt=True),
}

Interface = Callable[[Feature, list[str]], bool]
"""Answers the texts, or says that it lacks the feature."""

Command = Callable[[str], list[str]]
"""The start of a command line, for this subcommand."""


def text(draw: random.Random, sentences: int) -> str:
    def product() -> str:
        return f"{draw.choice(COLOURS)} {draw.choice(THINGS)}"

    filler = [f"We have no {product()} in room {draw.randrange(99)}." for _ in range(sentences)]
    order = f"{draw.choice(NAMES)} bought a {product()} as order {draw.randrange(10**5)}."
    return " ".join([*filler, order])


def tool(feature: Feature, schema_key: str) -> dict[str, Any]:
    return {"name": "file_order", "description": "Files an order.", schema_key: feature.schema}


def for_messages(feature: Feature, text: str) -> dict[str, Any]:
    if feature.is_tool:
        tools = [tool(feature, "input_schema")]
        form: dict[str, Any] = {"tools": tools, "tool_choice": {"type": "any"}}
    else:
        form = {"output_config": {"format": {"type": "json_schema", "schema": feature.schema}}}
    return {"messages": [{"role": "user", "content": text}], "max_tokens": MAX_TOKENS, **form}


def for_chat(feature: Feature, text: str) -> dict[str, Any]:
    if feature.is_tool:
        function = {"type": "function", "function": tool(feature, "parameters")}
        form: dict[str, Any] = {"tools": [function], "tool_choice": "required"}
    else:
        named = {"name": "answer", "schema": feature.schema}
        form = {"response_format": {"type": "json_schema", "json_schema": named}}
    return {"messages": [{"role": "user", "content": text}], "max_tokens": MAX_TOKENS, **form}


def for_responses(feature: Feature, text: str) -> dict[str, Any]:
    if feature.is_tool:
        function = {"type": "function", **tool(feature, "parameters")}
        form: dict[str, Any] = {"tools": [function], "tool_choice": "required"}
    else:
        named = {"type": "json_schema", "name": "answer", "schema": feature.schema}
        form = {"text": {"format": named}}
    return {"input": text, "max_output_tokens": MAX_TOKENS, **form}


def flags(feature: Feature, fit: Path) -> list[str]:
    switches = [f"--{name}" for name in feature.switches if name != "stream"]
    switches += [f"--fit={fit}"] * feature.is_learnt
    return ["--schema", json.dumps(feature.schema), f"--max-tokens={MAX_TOKENS}", *switches]


def run(command: list[Any], given: str = "") -> None:
    ended = subprocess.run(command, input=given, text=True, capture_output=True, check=False)
    if ended.returncode not in (0, 3):
        sys.exit(ended.stderr)


def learn(molde: Command, draw: random.Random, fit: Path) -> None:
    texts = [text(draw, 0) for _ in range(EXAMPLES)]
    rows = [{"text": it, "colour": it.split(" bought a ")[1].split()[0]} for it in texts]
    examples = fit.with_name("examples.jsonl")
    examples.write_text("".join(json.dumps(row) + "\n" for row in rows))
    options = ["--schema", json.dumps(COLOUR), "--examples", examples, "--save-fit", fit]
    begun = time.perf_counter()
    run([*molde("generate"), *options], text(draw, 0))
    print(f"Learning from {EXAMPLES} examples took {time.perf_counter() - begun:.1f} s\n")


def by_command(molde: Command, fit: Path, feature: Feature, texts: list[str]) -> bool:
    for text in texts:
        if feature.is_tool:
            run([*molde("run"), "-"], json.dumps(for_messages(feature, text)))
        else:
            run([*molde("generate"), *flags(feature, fit)], text)
    return True


def by_batch(molde: Command, fit: Path, feature: Feature, texts: list[str]) -> bool:
    if feature.is_tool or "stream" in feature.switches:
        return False
    with tempfile.TemporaryDirectory() as folder:
        records, results = Path(folder, "records.jsonl"), Path(folder, "results.jsonl")
        records.write_text("".join(json.dumps({"text": it}) + "\n" for it in texts))
        run([*molde("batch"), *flags(feature, fit), records, "--output", results])
    return True


def by_api(url: str, body: Callable[..., Any], feature: Feature, texts: list[str]) -> bool:
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    for text in texts:
        data = json.dumps({"model": "any", **body(feature, text), **feature.switches}).encode()
        opener.open(urllib.request.Request(url, data, {"content-type": "application/json"})).read()
    return True


def by_rust(process: subprocess.Popen[str], feature: Feature, texts: list[str]) -> bool:
    assert process.stdin
    assert process.stdout
    for text in texts:
        request = json.dumps({**for_messages(feature, text), **feature.switches})
        print(request, file=process.stdin, flush=True)
        if not process.stdout.readline():
            sys.exit("molde-bench ended")
    return True


def by_python(
    engine: molde_llm.Engine, fit: molde_llm.Fit, feature: Feature, texts: list[str]
) -> bool:
    learnt = fit if feature.is_learnt else None
    options: Any = {"max_tokens": MAX_TOKENS, "fit": learnt, **feature.switches}
    is_streamed = options.pop("stream", False)
    for text in texts:
        if feature.is_tool:
            tools = [molde_llm.Tool("file_order", feature.schema, "Files an order.")]
            engine.create(text, tools=tools, tool_choice="any", **options)
        elif is_streamed:
            list(engine.stream(text, feature.schema, **options))
        else:
            engine.create(text, feature.schema, **options)
    return True


@contextmanager
def serving(command: list[str]) -> Iterator[str]:
    with socket.create_server(("127.0.0.1", 0)) as free:
        address = free.getsockname()
    with subprocess.Popen([*command, f"--port={address[1]}"], stderr=subprocess.DEVNULL) as server:
        try:
            while server.poll() is None and not is_listening(address):
                time.sleep(0.05)
            yield f"http://127.0.0.1:{address[1]}/v1"
        finally:
            server.terminate()


def is_listening(address: tuple[str, int]) -> bool:
    with socket.socket() as client:
        return client.connect_ex(address) == 0


def seconds_each(interface: Interface, feature: Feature, texts: list[str]) -> str:
    begun = time.perf_counter()
    has_feature = interface(feature, texts)
    return f"{(time.perf_counter() - begun) / len(texts):.2f}" if has_feature else ""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--model", required=True)
    parser.add_argument("--binary", default=Path(sys.executable).with_name("molde"))
    parser.add_argument("--bench", required=True, help="molde-bench, which calls the Rust library")
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--short", type=int, default=4, help="texts of one sentence in a cell")
    parser.add_argument("--long", type=int, default=1, help="texts of 1,000 tokens in a cell")
    given = parser.parse_args()

    def molde(command: str, binary: str = str(given.binary)) -> list[str]:
        return [binary, command, "--model", given.model, f"--threads={given.threads}"]

    draw, engine = random.Random(0), molde_llm.Engine(given.model, threads=given.threads)
    with ExitStack() as stack:
        fit = Path(stack.enter_context(tempfile.TemporaryDirectory()), "fit.json")
        learn(molde, draw, fit)
        url = stack.enter_context(serving([*molde("serve"), f"--fit={fit}"]))
        library = [*molde("answer", given.bench), f"--fit={fit}"]
        rust = stack.enter_context(subprocess.Popen(library, stdin=PIPE, stdout=PIPE, text=True))
        cold = {"Command": partial(by_command, molde, fit), "Batch": partial(by_batch, molde, fit)}
        warm = {
            "Messages": partial(by_api, f"{url}/messages", for_messages),
            "Chat": partial(by_api, f"{url}/chat/completions", for_chat),
            "Responses": partial(by_api, f"{url}/responses", for_responses),
            "Rust": partial(by_rust, rust),
            "Python": partial(by_python, engine, molde_llm.Fit.load(fit)),
        }
        print(f"| Seconds: short, long | {' | '.join(cold | warm)} |\n{'|---' * 8}|")
        for name, feature in FEATURES.items():
            for interface in warm.values():
                interface(feature, [text(draw, 0)])
            cells = []
            for interface in (cold | warm).values():
                sizes = [(given.short, 0), (given.long, 90)]
                sets = [[text(draw, filler) for _ in range(count)] for count, filler in sizes]
                times = [seconds_each(interface, feature, texts) for texts in sets]
                cells.append(", ".join(filter(None, times)))
            print(f"| {name} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()

"""How many planted facts `molde batch --split` finds, against the same passages asked one by one.

Usage: documents.py MOLDE MODEL SIZE...

The document is made up here, from a fixed seed. It has over five times the tokens of the context.
"""

import json
import random
import re
import subprocess
import sys
import tempfile
from pathlib import Path

CONTEXT = 1024
PASSAGES = 60
FIRST = ["Ana", "Boris", "Chen", "Dara", "Emil", "Farah", "Goran", "Hana", "Ivo", "Julia", "Kofi"]
LAST = ["Alves", "Brandt", "Costa", "Dubois", "Fischer", "Garcia", "Holm", "Ito", "Jones", "Kovac"]
FILLER = [
    "The warehouse was quiet for most of the morning, and the loading bay stayed dry.",
    "Two of the older shelves were moved to the back wall to make room.",
    "Lunch was late again because the kitchen is still being painted.",
    "The afternoon shift swept the floor and checked the fire doors.",
    "Nobody reported any damage, and the lights in the yard were repaired.",
    "It rained until noon, so the outdoor stock was left under its covers.",
    "The weekly meeting was short and nothing new was decided.",
    "A light wind kept the side gate swinging, and it was tied back.",
]
FACTS = [
    "{name} placed order {number}.",
    "Order {number} came in from {name}.",
    "We shipped order {number} to {name}.",
]
PROMPT = "Text: {text}\n\nWhich order numbers does the text mention?"
SCHEMA = {
    "type": "object",
    "properties": {"order_numbers": {"type": "array", "items": {"type": "integer"}}},
    "required": ["order_numbers"],
}


def planted() -> dict[int, str]:
    """Each order number, with the passage that holds it."""
    draw = random.Random(1)
    passages = {}
    for number in draw.sample(range(1000, 10000), PASSAGES):
        name = f"{draw.choice(FIRST)} {draw.choice(LAST)}"
        sentences = [*draw.sample(FILLER, 5), draw.choice(FACTS).format(name=name, number=number)]
        draw.shuffle(sentences)
        passages[number] = " ".join(sentences)
    return passages


def found(molde: list[str], texts: list[str], *options: str) -> list[int]:
    with tempfile.TemporaryDirectory() as folder:
        source, output = Path(folder, "in.jsonl"), Path(folder, "out.jsonl")
        source.write_text("\n".join(json.dumps({"text": text}) for text in texts))
        job = ["--schema", json.dumps(SCHEMA), "--prompt", PROMPT]
        limits = ["--context", str(CONTEXT), "--max-tokens", "60"]
        command = [*molde, *job, *limits, *options, str(source), "--output", str(output)]
        subprocess.run(command, check=False)
        lines = [json.loads(line) for line in output.read_text().splitlines()]
    # A passage whose answer ran on until it was cut still counts, with the first number of it.
    begun = [int(it[0]) for line in lines if (it := re.search(r"\d+", line.get("raw", "")))]
    return begun + [it for line in lines for it in line.get("value", {}).get("order_numbers", [])]


def main() -> None:
    binary, model, *sizes = sys.argv[1:]
    molde, passages = [binary, "batch", "--model", model, "--threads", "1"], planted()

    def report(way: str, facts: list[int]) -> None:
        right = len(passages.keys() & set(facts))
        print(f"{way}: {right} of {PASSAGES} facts, and {len(facts) - right} other items")

    report("one by one", found(molde, list(passages.values())))
    for size in sizes:
        report(f"--split {size}", found(molde, ["\n\n".join(passages.values())], "--split", size))


if __name__ == "__main__":
    main()

"""Python's patterns and Pydantic's schemas, judged by Python and by Pydantic."""

import ipaddress
import itertools
import json
import random
import re
import subprocess
from typing import Annotated, Literal

import pydantic
import pytest

from support import BINARY

LEAVES = [
    r"a",
    r"k",
    r"İ",
    r"\-",
    r".",
    r"\d",
    r"\w",
    r"\W",
    r"\s",
    r"\S",
    r"[^\w]",
    r"[^a-z]",
    r"[]a]",
    r"^",
    r"$",
    r"\A",
    r"\Z",
    r"\b",
    r"\B",
    r"a{,2}",
    r"\U0001F980",
]
FORMS = [
    "(?:X|X)",
    "(X)*X",
    "(?P<n>X)",
    "(?=X)X",
    "X(?!X)",
    "X(?<!a)",
    "(?<=\\w)X",
    "XX",
    "XX",
    "(?i:X)",
    "(?ms:X)",
]
TEXTS = ["".join(it) for n in range(3) for it in itertools.product("aKi-1٣é \n\x1c🦀", repeat=n)]


def sample(schema, count):
    """Random values of `schema`, or none if it has none."""
    command = [BINARY, "sample", "--schema", json.dumps(schema), "--seed", "1", "-n", str(count)]
    run = subprocess.run(command, check=False, capture_output=True, encoding="utf-8")
    is_empty = "no value satisfies" in run.stderr or "which is no string" in run.stderr
    assert run.returncode == 0 or is_empty, run.stderr
    return run.stdout.split("\n")[:-1]


def random_pattern(chance, depth):
    if depth == 0:
        return chance.choice(LEAVES)
    form = chance.choice(FORMS).replace("<n>", f"<n{chance.getrandbits(32)}>")
    return re.sub("X", lambda _: random_pattern(chance, chance.randrange(depth)), form)


@pytest.mark.parametrize("seed", range(60))
def test_python_agrees_on_what_matches_and_on_what_does_not(seed):
    # No other dialect has a comment like this.
    pattern = random_pattern(random.Random(seed), 3) + "(?#)"
    search = re.compile(pattern).search
    for keywords, matches in [({"pattern": pattern}, True), ({"not": {"pattern": pattern}}, False)]:
        for text in sample({"type": "string", "maxLength": 4} | keywords, 30):
            assert bool(search(json.loads(text))) == matches, (pattern, text)
    # Python's `$` may precede a final line break, which molde never relies on.
    due = {text for text in TEXTS if search(text) and text and not text.endswith("\n")}
    written = {json.loads(text) for text in sample({"enum": TEXTS, "pattern": pattern}, 4000)}
    assert due <= written <= set(filter(search, TEXTS)), pattern


class Card(pydantic.BaseModel):
    kind: Literal["card"] = "card"
    last4: Annotated[str, pydantic.Field(pattern=r"(?i)\A[[:xdigit:]]{4}\z")]


class Cash(pydantic.BaseModel):
    kind: Literal["cash"] = "cash"


@pytest.mark.parametrize(
    "annotation",
    [
        Annotated[Card | Cash, pydantic.Field(discriminator="kind")],
        Annotated[str, pydantic.Field(pattern=r"^\pL[\w&&[^_]]*$")],
        pydantic.UUID1,
        pydantic.UUID4,
        pydantic.UUID7,
        pydantic.Base64Bytes,
        pydantic.Base64UrlBytes,
        pydantic.IPvAnyAddress,
        pydantic.IPvAnyInterface,
        pydantic.IPvAnyNetwork,
        ipaddress.IPv4Network,
        ipaddress.IPv6Network,
        ipaddress.IPv6Interface,
    ],
)
def test_pydantic_takes_every_value_of_its_schema(annotation):
    adapter = pydantic.TypeAdapter(annotation)
    texts = sample(adapter.json_schema(), 300)
    assert len(set(texts)) > 50
    for text in texts:
        adapter.validate_json(text)

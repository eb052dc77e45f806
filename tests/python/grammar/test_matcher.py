import json
import random
from concurrent.futures import ThreadPoolExecutor

import jsonschema
import numpy as np
import pydantic
import pytest
from tokenizers import Tokenizer

from molde_grammar import Grammar, Matcher, MatchError, SchemaError, Vocabulary, fill_masks

END = 256
BYTES = Vocabulary([bytes([byte]) for byte in range(256)] + [None, None], stop_tokens=END)
NUMBERS = Grammar({"type": "array", "items": {"type": "integer"}})
ORDER = {
    "type": "object",
    "properties": {
        "code": {"type": "string", "pattern": "^[A-Z]{2}-[0-9]{3}$"},
        "note": {"type": "string", "maxLength": 12},
        "sizes": {"type": "array", "items": {"enum": ["S", "M", "ñ"]}, "uniqueItems": True},
        "count": {"type": "integer", "minimum": 3, "maximum": 40},
    },
    "required": ["code", "note", "sizes", "count"],
}


def tokens_in(row):
    return np.flatnonzero(np.unpackbits(row.view(np.uint8), bitorder="little")).tolist()


def allowed(matcher, vocabulary=BYTES):
    row = np.full(vocabulary.mask_words + 2, -1, dtype=np.int32)
    matcher.fill_mask(row)
    return tokens_in(row)


def after(text, grammar=NUMBERS, **options):
    matcher = Matcher(grammar, BYTES, **options)
    assert matcher.accept_tokens(list(text))
    return matcher


def test_the_readme_example_prints_what_it_says(readme_example):
    printed, promised = readme_example("grammar")
    assert printed == promised


def test_walks_through_a_real_vocabulary_are_valid(checkpoint):
    tokenizer = Tokenizer.from_file(str(checkpoint / "tokenizer.json"))
    vocabulary = Vocabulary.from_huggingface(tokenizer, stop_tokens=2)
    grammar = Grammar(ORDER)

    def walk(seed):
        matcher, draw, tokens = Matcher(grammar, vocabulary), random.Random(seed), []
        while not matcher.has_stopped:
            tokens.append(draw.choice(allowed(matcher, vocabulary)))
            assert matcher.accept(tokens[-1])
        return tokenizer.decode(tokens)

    with ThreadPoolExecutor(4) as threads:
        texts = list(threads.map(walk, range(40)))
    assert len(set(texts)) == 40
    for text in texts:
        jsonschema.validate(json.loads(text), ORDER)


def test_a_refused_token_changes_nothing():
    matcher = after(b"[1")
    before = allowed(matcher)
    for token in [ord("x"), END, 257, 258, -1, 2**40]:
        assert not matcher.accept(token)
    assert not matcher.accept_tokens(list(b"2, 3x"))
    assert matcher.validate_tokens([*b"2]", END, *b"]"]) == 3
    assert matcher.validate_tokens([*b"2", -1, *b"]"]) == 1
    assert allowed(matcher) == before
    with pytest.raises(ValueError, match="3 of 2 tokens"):
        matcher.rollback(3)


def test_rollback_and_seek_reach_every_earlier_point():
    tokens = [*json.dumps(list(range(100, 116)))[:-2].encode(), *b"]", END]
    assert len(tokens) == 80, "a checkpoint falls on the stop token"
    wanderer, draw = after(b""), random.Random(0)
    for length in range(len(tokens) + 1):
        expected, matcher = after(tokens[:length]), after(tokens)
        matcher.rollback(len(tokens) - length)
        wanderer.seek(tokens[: draw.randrange(len(tokens))] + [*b"7, 7"])
        assert wanderer.seek(tokens[:length]) == length
        for it in (matcher, wanderer):
            assert (allowed(it), it.has_stopped) == (allowed(expected), expected.has_stopped)
            assert it.validate_tokens(tokens[length:]) == len(tokens) - length


def test_a_fork_goes_its_own_way():
    matcher = after(b"[1")
    fork = matcher.fork()
    assert fork.accept(ord("]"))
    assert (fork.can_stop, matcher.can_stop) == (True, False)
    fork.reset()
    assert (allowed(fork), fork.forced_bytes()) == ([ord("[")], b"[")


def test_a_value_that_can_stop_may_still_grow():
    matcher = after(b"1", Grammar({"enum": [1, 12]}))
    assert (allowed(matcher), matcher.has_stopped) == ([ord("2"), END], False)
    assert matcher.accept(END)
    assert (allowed(matcher), matcher.has_stopped) == ([END], True)
    assert not matcher.accept(ord("2"))


def test_a_request_has_its_own_stop_tokens_which_are_never_text():
    stops = {257, ord("7")}
    assert ord("7") not in allowed(after(b"[", stop_tokens=stops))
    assert not after(b"[", stop_tokens=stops).accept(ord("7"))
    assert allowed(after(b"[]", stop_tokens=stops)) == [ord("7"), 257]
    with pytest.raises(MatchError):
        allowed(after(b"", stop_tokens=ord("[")))
    for bad in ([], [258], -1):
        with pytest.raises(ValueError, match="stop"):
            after(b"", stop_tokens=bad)


def test_a_batch_fills_only_its_rows():
    matchers = [after(b""), None, after(b"[]")]
    bitmask = np.full((4, BYTES.mask_words), 5, dtype=np.int32)
    fill_masks(matchers, bitmask, rows=[3, 0, 1])
    assert (tokens_in(bitmask[3]), tokens_in(bitmask[1])) == ([ord("[")], [END])
    assert (set(bitmask[0]), set(bitmask[2])) == ({-1}, {5})
    with pytest.raises(ValueError, match="twice"):
        fill_masks([matchers[0]] * 2, bitmask)
    with pytest.raises(ValueError, match="one row for each"):
        fill_masks(matchers, bitmask, rows=[0])


@pytest.mark.parametrize(
    ("bitmask", "row", "error"),
    [
        (np.zeros((1, 9), np.int64), 0, TypeError),
        (np.zeros((1, 9), np.float32), 0, TypeError),
        ([0] * 9, 0, TypeError),
        (np.zeros((1, 8), np.int32), 0, ValueError),
        (np.zeros((1, 0), np.int32), 0, ValueError),
        (np.zeros((1, 18), np.int32)[:, ::2], 0, ValueError),
        (np.zeros((1, 1, 9), np.int32), 0, ValueError),
        (np.frombuffer(bytes(36), np.int32), 0, ValueError),
        (np.zeros((2, 9), np.int32), 2, IndexError),
    ],
)
def test_a_wrong_bitmask_is_refused(bitmask, row, error):
    with pytest.raises(error):
        after(b"").fill_mask(bitmask, row)


class Pair(pydantic.BaseModel):
    a: int = pydantic.Field(le=5)
    b: int


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ('{"a":1,"b":2}', {"whitespace": "compact"}),
        ('{ "a"\n: 1, "b": 2}', {"whitespace": "any"}),
        ('{"b": 2, "a": 1}', {"key_order": "any"}),
        ('{"a": 1, "b": 2, "c": 3}', {"undeclared_keys": True}),
        ('{"a": 1.0, "b": 2}', {"any_spelling": True}),
    ],
)
def test_each_option_allows_its_spelling(text, options):
    assert after(text.encode(), Grammar(Pair, **options)).can_stop
    assert not after(b"", Grammar(Pair)).accept_tokens(list(text.encode()))


def test_documents_and_formats():
    documents = {"day.json": '{"type": "string", "format": "date"}'}
    grammar = Grammar({"$ref": "day.json"}, documents=documents)
    assert after(b"", grammar).validate_tokens(list(b'"2027-02-30"')) == 9
    assert after(b'"x"', Grammar({"$ref": "day.json"}, documents=documents, ignore_formats=True))


@pytest.mark.parametrize(
    ("schema", "message"),
    [
        ({"properties": {"a": {"pattern": r"(a)\1"}}}, "#/properties/a/pattern"),
        ({"$ref": "other.json"}, "nothing is fetched"),
        ('{"type": "string", "type": "null"}', "type"),
        (False, "no value"),
    ],
)
def test_a_schema_is_enforced_or_refused(schema, message):
    with pytest.raises(SchemaError, match=message):
        Grammar(schema)


def test_a_misspelt_keyword_is_a_warning():
    assert "maxLength" in Grammar({"type": "string", "maxlength": 3}).warnings[0]

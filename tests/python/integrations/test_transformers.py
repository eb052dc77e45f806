import json

import jsonschema
import pytest
import torch
from transformers import AutoModelForCausalLM, AutoTokenizer

from molde_grammar import Grammar, Matcher, Vocabulary
from molde_grammar.transformers import LogitsProcessor

SCHEMA = {
    "type": "object",
    "properties": {
        "name": {"type": "string", "maxLength": 12},
        "age": {"type": "integer", "minimum": 18, "maximum": 99},
        "pet": {"enum": ["cat", "dog", "ñandú"]},
    },
    "required": ["name", "age", "pet"],
}
PROMPTS = ["Ana is 31 and has a cat. As JSON:", "Give me some JSON about Bartholomew, who is 7."]


@pytest.fixture(scope="module")
def tokenizer(checkpoint):
    return AutoTokenizer.from_pretrained(checkpoint, padding_side="left")


@pytest.fixture(scope="module")
def model(checkpoint):
    return AutoModelForCausalLM.from_pretrained(checkpoint, dtype=torch.float32)


@pytest.fixture(scope="module")
def vocabulary(tokenizer):
    return Vocabulary.from_huggingface(tokenizer)


@pytest.fixture(scope="module")
def processor(vocabulary):
    """One for all tests, since it must tell one call of `generate` from the next."""
    return LogitsProcessor(Grammar(SCHEMA), vocabulary)


@pytest.fixture(scope="module")
def generate(model, tokenizer):
    def run(processor, prompts, **options):
        torch.manual_seed(0)
        inputs = tokenizer(prompts, return_tensors="pt", padding=True)
        options = {"max_new_tokens": 80, "logits_processor": [processor], **options}
        return model.generate(**inputs, **options)[:, inputs.input_ids.shape[1] :].tolist()

    return run


@pytest.mark.parametrize(
    ("prompts", "options"),
    [
        (PROMPTS, {}),
        (PROMPTS, {"do_sample": True, "temperature": 1.5, "num_return_sequences": 2}),
        (PROMPTS, {"num_beams": 3, "num_return_sequences": 3}),
        (PROMPTS[:1], {"num_beams": 3, "do_sample": True}),
        (['{"name": "Ana", "age": 3, "pet": "fish"} Again:'], {"prompt_lookup_num_tokens": 5}),
    ],
    ids=["greedy", "sampled", "beams", "sampled beams", "drafts"],
)
def test_every_sequence_is_valid(generate, tokenizer, processor, prompts, options):
    rows = generate(processor, prompts, **options)
    assert len(rows) == len(prompts) * options.get("num_return_sequences", 1)
    for row in rows:
        assert processor.is_complete(row)
        jsonschema.validate(json.loads(tokenizer.decode(row, skip_special_tokens=True)), SCHEMA)


def test_beams_get_the_masks_of_their_own_tokens(generate, vocabulary, processor):
    inputs, moves = [], []

    def checked(input_ids, scores):
        masked = processor(input_ids, scores)
        inputs.append(input_ids.clone())
        moves.append(len(inputs) > 1 and not torch.equal(input_ids[:, :-1], inputs[-2]))
        for row, row_scores in zip(input_ids[:, inputs[0].shape[1] :], masked, strict=True):
            fresh = Matcher(Grammar(SCHEMA), vocabulary)
            if fresh.accept_tokens(row.tolist()):
                bitmask = torch.zeros(vocabulary.mask_words, dtype=torch.int32)
                fresh.fill_mask(bitmask)
                bits = (bitmask[:, None] >> torch.arange(32) & 1).flatten().bool()
                assert torch.equal(row_scores.isfinite(), bits)
        return masked

    generate(checked, PROMPTS[1:], num_beams=4)
    assert any(moves), "the beams changed places"


def test_a_prompt_that_carries_on_the_last_starts_a_new_value(generate, tokenizer, processor):
    [first] = generate(processor, PROMPTS[:1])
    [second] = generate(processor, [PROMPTS[0] + tokenizer.decode(first) + " And Tom, who is 40:"])
    assert processor.is_complete(second)
    assert not processor.is_complete(generate(processor, PROMPTS[:1], max_new_tokens=3)[0])


def test_logits_may_be_wider_than_the_tokenizer(vocabulary):
    processor = LogitsProcessor(Grammar({"type": "string"}), vocabulary)
    scores = processor(torch.tensor([[5]]), torch.zeros(1, len(vocabulary) + 70))
    assert scores[0, : len(vocabulary)].isfinite().any()
    assert not scores[0, len(vocabulary) :].isfinite().any()

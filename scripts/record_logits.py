"""Records what transformers makes of tiny random checkpoints, for the test of the importer.

    pip install torch transformers
    python scripts/record_logits.py > crates/molde-llama/tests/transformers.jsonl

The first line has the tokenizer, and each other a model. No weights are recorded: the test draws
the same ones again.
"""

import json
import math
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import torch
import transformers
from safetensors.torch import save_file

TOKENS = ["a", "b", "ab", "1", "2", "12", "Ġ", "Ġa", "Ċ", "ĊĊ", ".", ".a", "<end>"]
MERGES = [("a", "b"), ("1", "2"), ("Ġ", "a"), ("Ċ", "Ċ"), (".", "a")]
# Qwen splits the digits and joins the stop to the word, where GPT-2 does the opposite.
TEXT = "ab a12.a\n\nbab 21 a.b"

# Rows that are no multiple of 32 stay in F32, which shows the smallest mistake.
SIZES = {
    "vocab_size": 16,
    "hidden_size": 48,
    "intermediate_size": 40,
    "num_hidden_layers": 2,
    "num_attention_heads": 4,
    "num_key_value_heads": 2,
    "rms_norm_eps": 0.01,
    "rope_parameters": {"rope_type": "default", "rope_theta": 100.0},
}
Q8_SIZES = {"hidden_size": 64, "intermediate_size": 96}
TIED = {"tie_word_embeddings": True}

# The name, the architecture, its settings, and whether output weights are stored.
CASES: list[tuple[str, str, dict[str, Any], bool]] = [
    ("llama, tied", "llama", TIED, False),
    ("llama, tied but with its own output", "llama", TIED, True),
    ("qwen2", "qwen2", {}, True),
    ("qwen2, tied, in blocks", "qwen2", TIED | Q8_SIZES, False),
    ("qwen3", "qwen3", {"head_dim": 20}, True),
    ("qwen3, tied, in blocks", "qwen3", TIED | Q8_SIZES | {"head_dim": 32}, False),
]


def draws() -> Iterator[float]:
    """Values between -1 and 1, which an f32 holds exactly."""
    state = 1
    while True:
        state = (state * 1664525 + 1013904223) % 2**32
        yield (state >> 8) / 2**23 - 1


def weights(shapes: dict[str, list[int]]) -> dict[str, torch.Tensor]:
    """Matrices are scaled down, so that attention stays soft and every weight counts."""
    source = draws()
    tensors = {}
    for name, shape in shapes.items():
        values = torch.tensor([next(source) for _ in range(math.prod(shape))]).reshape(shape)
        tensors[name] = values + 1 if name.endswith("norm.weight") else values / 8
    return tensors


def record(
    kind: str, settings: dict[str, Any], has_output: bool, tokens: list[int]
) -> dict[str, Any]:
    config = transformers.AutoConfig.for_model(kind, **SIZES | settings)
    blank = transformers.AutoModelForCausalLM.from_config(config)
    shapes = {name: list(tensor.shape) for name, tensor in blank.state_dict().items()}
    if not has_output:
        del shapes["lm_head.weight"]
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        blank.save_pretrained(folder)
        # Through a file, so that transformers' loader decides what is tied.
        save_file(weights(shapes), folder / "model.safetensors", {"format": "pt"})
        model = transformers.AutoModelForCausalLM.from_pretrained(folder)
        logits = model(torch.tensor([tokens])).logits[0, -1].tolist()
        return {
            "config": json.loads((folder / "config.json").read_text()),
            "shapes": list(shapes.items()),
            "logits": [round(logit, 5) for logit in logits],
        }


def main() -> None:
    vocabulary = {token: number for number, token in enumerate(TOKENS)}
    tokenizer = transformers.Qwen2Tokenizer(
        vocabulary, MERGES, unk_token="<end>", eos_token="<end>", pad_token="<end>"
    )
    tokens = tokenizer.encode(TEXT)
    saved = json.loads(tokenizer.backend_tokenizer.to_str())
    print(json.dumps({"tokenizer": saved, "text": TEXT, "tokens": tokens}))
    for name, kind, settings, has_output in CASES:
        print(json.dumps({"name": name} | record(kind, settings, has_output, tokens)))


if __name__ == "__main__":
    main()

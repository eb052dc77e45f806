import pytest
import tiktoken
from tokenizers import Tokenizer, decoders, models

from molde_grammar import Vocabulary


def texts(vocabulary):
    return [vocabulary.token_bytes(token) for token in range(len(vocabulary))]


def test_byte_level_tokens_spell_what_was_encoded(checkpoint):
    tokenizer = Tokenizer.from_file(str(checkpoint / "tokenizer.json"))
    tokenizer.add_tokens(["<tool> →"])
    known = texts(Vocabulary.from_huggingface(tokenizer, stop_tokens=2))
    text = '{"ñandú": "🦤 漢字\u00ad\x7f"}\n\t <tool> →'
    assert b"".join(known[token] for token in tokenizer.encode(text).ids) == text.encode()
    assert known[tokenizer.token_to_id("<|im_start|>")] is None
    for token, spelled in enumerate(known):
        assert tokenizer.decode([token]) == (spelled or b"").decode(errors="replace")


def test_byte_fallback_and_marked_spaces():
    pieces = ["<unk>", "</s>", "<0xE2>", "▁a▁b", "<0xZZ>"]
    ids = {piece: id for id, piece in enumerate(pieces)}
    tokenizer = Tokenizer(models.BPE(ids, [], unk_token="<unk>", byte_fallback=True))
    tokenizer.add_special_tokens(["</s>"])
    steps = [decoders.Replace("▁", " "), decoders.ByteFallback(), decoders.Fuse()]
    tokenizer.decoder = decoders.Sequence([*steps, decoders.Strip(" ", 1, 0)])
    vocabulary = Vocabulary.from_huggingface(tokenizer, stop_tokens=1, size=6)
    assert texts(vocabulary) == [None, None, b"\xe2", b" a b", b"<0xZZ>", None]


def test_a_unigram_model():
    tokenizer = Tokenizer(models.Unigram([("<unk>", 0.0), ("▁a", -1.0)], 0))
    tokenizer.decoder = decoders.Metaspace()
    assert texts(Vocabulary.from_huggingface(tokenizer, stop_tokens=0)) == [None, b" a"]
    with pytest.raises(ValueError, match="give `stop_tokens`"):
        Vocabulary.from_huggingface(tokenizer)


def test_tokens_with_no_fixed_bytes_are_refused():
    tokenizer = Tokenizer(models.WordPiece({"a": 0, "##b": 1}, unk_token="a"))
    tokenizer.decoder = decoders.WordPiece()
    with pytest.raises(ValueError, match="WordPiece"):
        Vocabulary.from_huggingface(tokenizer, stop_tokens=0)
    with pytest.raises(TypeError, match=r"tokenizers\.Tokenizer"):
        Vocabulary.from_huggingface("gpt2")


def test_tiktoken_has_gaps_and_special_tokens():
    encoding = tiktoken.Encoding(
        "tiny",
        pat_str=".",
        mergeable_ranks={b"a": 0, b"\xff": 1},
        special_tokens={"<|endoftext|>": 3, "<|other|>": 4},
    )
    vocabulary = Vocabulary.from_tiktoken(encoding)
    assert (texts(vocabulary), vocabulary.stop_tokens) == ([b"a", b"\xff", None, None, None], [3])


@pytest.mark.parametrize("size", [0, 2**40])
def test_a_size_out_of_range_is_refused(size):
    with pytest.raises(ValueError, match="from 1 to"):
        Vocabulary([b"a", None], stop_tokens=1, size=size)

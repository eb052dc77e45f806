"""Each engine behind its cheapest calls, with one vocabulary.

An engine takes the vocabulary, the array for its masks, and whether to allow any whitespace. That
takes a schema's text, and that gives the steps of one new output. Without any whitespace, each
keeps to the spacing of molde's default style.
"""

import functools
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import tiktoken

Steps = tuple[Callable[..., Any], tuple[Any, ...], Callable[[int], Any], Callable[[], bool]]
"""What fills the mask, its arguments, what accepts a token, and whether the output can stop."""

Compiler = Callable[[str], Callable[[], Steps]]

LLAMA_3_WORDS = (
    r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}{1,3}"
    r"| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+"
)
LLAMA_3_TEXT_TOKENS = 128_000
END = 128_001


def llama_3(path: Path) -> tiktoken.Encoding:
    """Reads the tokens from a GGUF file: a count, and then each with its length before it."""
    data = path.read_bytes()
    key = b"tokenizer.ggml.tokens"
    at = data.index(key) + len(key) + 8
    number = functools.partial(int.from_bytes, byteorder="little")
    count, at, tokens = number(data[at : at + 8]), at + 8, []
    for _ in range(count):
        end = at + 8 + number(data[at : at + 8])
        tokens.append(data[at + 8 : end].decode())
        at = end

    printable = [*range(0x21, 0x7F), *range(0xA1, 0xAD), *range(0xAE, 0x100)]
    others = dict(enumerate((byte for byte in range(256) if byte not in printable), 0x100))
    texts = [it.translate(others).encode("latin-1") for it in tokens[:LLAMA_3_TEXT_TOKENS]]
    return tiktoken.Encoding(
        "llama-3",
        pat_str=LLAMA_3_WORDS,
        mergeable_ranks={text: id for id, text in enumerate(texts)},
        special_tokens={it: id for id, it in enumerate(tokens) if id >= LLAMA_3_TEXT_TOKENS},
    )


def texts_of(encoding: tiktoken.Encoding) -> list[bytes]:
    return encoding.decode_tokens_bytes(range(LLAMA_3_TEXT_TOKENS))


def molde(encoding: tiktoken.Encoding, mask: np.ndarray, is_wide: bool) -> Compiler:
    from molde_grammar import Grammar, Matcher, Vocabulary

    vocabulary = Vocabulary.from_tiktoken(encoding, stop_tokens=END)

    def steps(first: Matcher) -> Steps:
        matcher = first.fork()
        return matcher.fill_mask, (mask,), matcher.accept, lambda: matcher.can_stop

    def compile(schema: str) -> Callable[[], Steps]:
        widest: Any = {"whitespace": "any", "undeclared_keys": True, "any_spelling": True}
        grammar = Grammar(schema, **widest) if is_wide else Grammar(schema)
        return functools.partial(steps, Matcher(grammar, vocabulary))

    return compile


def llguidance(encoding: tiktoken.Encoding, mask: np.ndarray, is_wide: bool) -> Compiler:
    """With JSON slices, a raw pointer, and one matcher, which keeps its lexer's caches."""
    from llguidance import LLMatcher, LLTokenizer
    from llguidance.tiktoken import lltokenizer_from_encoding

    tokenizer = lltokenizer_from_encoding(encoding, eos_token=END, slices=LLTokenizer.json_slices())
    target = (mask.ctypes.data, mask.nbytes)
    spaced = {"whitespace_flexible": False, "item_separator": ", ", "key_separator": ": "}
    spacing: Any = None if is_wide else spaced

    def steps(matcher: LLMatcher) -> Steps:
        matcher.reset()
        return matcher.unsafe_compute_mask_ptr, target, matcher.consume_token, matcher.is_accepting

    def compile(schema: str) -> Callable[[], Steps]:
        grammar = LLMatcher.grammar_from_json_schema(schema, defaults=spacing)
        matcher = LLMatcher(tokenizer, grammar, log_level=0)
        if matcher.is_error():
            raise ValueError(matcher.get_error())
        return functools.partial(steps, matcher)

    return compile


def xgrammar(encoding: tiktoken.Encoding, mask: np.ndarray, is_wide: bool) -> Compiler:
    """With every mask prepared while compiling, its caches on, and the array converted once."""
    import tvm_ffi
    import xgrammar as xgr

    tokens = texts_of(encoding) + [b""] * (encoding.n_vocab - LLAMA_3_TEXT_TOKENS)
    compiler = xgr.GrammarCompiler(xgr.TokenizerInfo(tokens, stop_token_ids=END))
    target = (tvm_ffi.from_dlpack(mask),)

    def steps(grammar: xgr.CompiledGrammar) -> Steps:
        matcher = xgr.GrammarMatcher(grammar)
        return matcher.fill_next_token_bitmask, target, matcher.accept_token, matcher.is_completed

    return lambda schema: functools.partial(
        steps, compiler.compile_json_schema(schema, any_whitespace=is_wide, strict_mode=not is_wide)
    )


def glrmask(encoding: tiktoken.Encoding, mask: np.ndarray, _is_wide: bool) -> Compiler:
    """With its default strategy, which has the fastest masks. It takes no choice of whitespace."""
    import glrmask as glr

    vocabulary = glr.Vocab.from_id_to_bytes(dict(enumerate(texts_of(encoding))))

    def steps(constraint: glr.Constraint) -> Steps:
        state = constraint.start()
        return state.fill_mask, (mask,), state.commit_token, state.is_accepting

    return lambda schema: functools.partial(
        steps, glr.Grammar.from_json_schema(schema).compile(vocabulary)
    )


ENGINES = {"molde": molde, "llguidance": llguidance, "XGrammar": xgrammar, "GLRMask": glrmask}

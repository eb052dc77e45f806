from collections.abc import Iterable, Sequence
from typing import Any, Literal, Protocol, Self, TypeAlias, final

from typing_extensions import Buffer

__all__ = ["Grammar", "MatchError", "Matcher", "SchemaError", "Vocabulary", "fill_masks"]

class _Model(Protocol):
    def model_json_schema(self) -> dict[str, Any]: ...

class _Tensor(Protocol):
    def numpy(self) -> Any: ...

class _Array(Protocol):
    def __array__(self) -> Any: ...

_Schema: TypeAlias = str | bool | dict[str, Any] | _Model
_Stops: TypeAlias = int | Iterable[int]
_Bitmask: TypeAlias = Buffer | _Array | _Tensor

class SchemaError(ValueError):
    """The schema cannot be enforced. The message has the keyword and its place."""

class MatchError(RuntimeError):
    """No token can continue the output, or the schema takes too much work here."""

@final
class Vocabulary:
    """A model's tokens, with a cache of masks that all its matchers share.

    `size` is the width of the logits, where that is not the number of tokens.
    """

    def __new__(
        cls, tokens: Sequence[bytes | None], *, stop_tokens: _Stops, size: int | None = None
    ) -> Self:
        """Takes the bytes of each token by id, and `None` for one that is not text."""

    @staticmethod
    def from_huggingface(
        tokenizer: Any, *, stop_tokens: _Stops | None = None, size: int | None = None
    ) -> Vocabulary:
        """Takes a tokenizer of `transformers` or `tokenizers`. By default its EOS token stops."""

    @staticmethod
    def from_tiktoken(
        encoding: Any, *, stop_tokens: _Stops | None = None, size: int | None = None
    ) -> Vocabulary:
        """Takes a `tiktoken.Encoding`. By default `<|endoftext|>` stops."""

    def __len__(self) -> int: ...
    @property
    def mask_words(self) -> int:
        """The least width of a bitmask: one int32 for every 32 tokens."""

    @property
    def stop_tokens(self) -> list[int]: ...
    def token_bytes(self, token: int) -> bytes | None:
        """What a token spells, or `None` if it is not text."""

@final
class Grammar:
    """A compiled JSON Schema. It is independent of any vocabulary, and threads may share it."""

    def __new__(
        cls,
        schema: _Schema,
        *,
        whitespace: Literal["spaced", "compact", "any"] = "spaced",
        key_order: Literal["declared", "required_first", "any"] = "declared",
        undeclared_keys: bool = False,
        any_spelling: bool = False,
        ignore_formats: bool = False,
        draft: Literal["4", "6", "7", "2019-09", "2020-12"] | None = None,
        documents: dict[str, _Schema] | None = None,
    ) -> Self:
        """Takes a dict, JSON text or a Pydantic model. `documents` are what `$ref` may name."""

    @property
    def warnings(self) -> list[str]:
        """The parts of the schema that may not mean what their author expects."""

@final
class Matcher:
    """Follows one output through a grammar. Only one thread may use it at a time."""

    def __new__(
        cls, grammar: Grammar, vocabulary: Vocabulary, *, stop_tokens: _Stops | None = None
    ) -> Self:
        """`stop_tokens` replace the vocabulary's, and are never allowed as text."""

    def fill_mask(self, bitmask: _Bitmask, row: int = 0) -> None:
        """Writes the allowed tokens into one row: token `t` is bit `t % 32` of word `t // 32`."""

    def accept(self, token: int) -> bool:
        """Moves past a token. If that is not allowed, it gives `False` and nothing changes."""

    def accept_tokens(self, tokens: Sequence[int]) -> bool:
        """Moves past all of the tokens, or none."""

    def validate_tokens(self, tokens: Sequence[int]) -> int:
        """How many tokens at the start of a draft would be accepted. Nothing changes."""

    def rollback(self, count: int) -> None:
        """Takes back the last `count` tokens, which may be all and may include the stop token."""

    def seek(self, tokens: Sequence[int]) -> int:
        """Makes `tokens` the whole output, as far as they are allowed, and gives how many are."""

    def reset(self) -> None: ...
    def fork(self) -> Matcher:
        """A copy that goes its own way."""

    def forced_bytes(self) -> bytes:
        """What every continuation starts with. It may end inside a character."""

    @property
    def can_stop(self) -> bool:
        """Whether the value is complete. It may still be able to grow, as `12` can."""

    @property
    def has_stopped(self) -> bool:
        """Whether a stop token was accepted. Masks then hold only the stop tokens."""

def fill_masks(
    matchers: Sequence[Matcher | None], bitmask: _Bitmask, rows: Sequence[int] | None = None
) -> None:
    """Fills a row for each matcher, with the GIL released. `None` allows every token."""

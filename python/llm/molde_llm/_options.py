"""The keyword arguments of the engine and of its calls."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal, TypedDict

from ._fit import Fit
from ._tools import Tool


class EngineOptions(TypedDict, total=False):
    """How a model is loaded."""

    context: int | None
    """The tokens that the KV cache holds, for all requests together. The default is 8,192."""
    parallel: int
    """The most requests that run at once. The default is 8."""
    threads: int | None
    """The default is one for each physical core that is free."""
    chat_template: str | None
    """A Jinja template to use instead of the model's own."""
    check_memory: bool
    """Whether a model that does not fit is refused. It is by default."""


class Options(TypedDict, total=False):
    """What every call takes. All but `prompt` and `fit` are fields of a Messages request."""

    prompt: str
    """The user's message, with `{text}` where the text goes. Other braces mean nothing."""
    system: str
    fit: Fit | None
    """What `Engine.fit` has learnt from examples."""
    max_tokens: int
    """The default is 1,024."""
    finish: bool
    """Ends the value validly within `max_tokens`, which may cost content."""
    confidence: bool
    """Fills in `Reply.confidence`."""
    quote: bool
    """Copies strings from the text, and fills in `Reply.sources`."""
    plain: bool
    """Decodes token by token, and weighs no whole values."""
    hide_schema: bool
    key_order: Literal["declared", "required_first", "any"]
    thinking: Mapping[str, Any]
    temperature: float
    top_k: int
    top_p: float
    min_p: float
    presence_penalty: float
    frequency_penalty: float
    repetition_penalty: float
    seed: int


class ChatOptions(Options, total=False):
    """What `create` and `stream` take besides."""

    tools: Sequence[Tool | type]
    """A class stands for a tool with its name and its docstring."""
    tool_choice: str
    """`auto`, `any`, `none`, or the name of a tool."""
    max_tool_calls: int
    stop_sequences: Sequence[str]


def check_names(given: Mapping[str, object], known: Any) -> None:
    """A request ignores fields that it does not know, which would hide a misspelt option."""
    for name in given.keys() - known.__optional_keys__:
        raise TypeError(f"unexpected keyword argument {name!r}")

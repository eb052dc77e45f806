"""The model's reply, and the value that it holds."""

import json
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Generic, TypeVar, cast

from pydantic import ValidationError

from . import errors
from ._task import Task
from ._tools import ToolCall

T = TypeVar("T")


@dataclass(frozen=True)
class Confidence:
    """How sure the model was of one leaf of the value."""

    probability: float
    removed: float
    """The share of the model's probability that the mask removed."""
    options: list[tuple[Any, float]]
    """Where whole options were weighed: the one that was chosen, and then the runners-up."""


@dataclass(frozen=True)
class Source:
    """Where a quoted string was copied from: `text[start:end]`."""

    start: int
    end: int
    text: int = 0
    """In a conversation, which of the user's texts that is."""


@dataclass(frozen=True)
class Finished:
    """The pointers of the values that `finish` has ended early, or made up."""

    cut_short: list[str]
    filled_in: list[str]


@dataclass(frozen=True)
class Usage:
    """Tokens read and written. The prompt is the sum of the first and the last."""

    input_tokens: int = 0
    output_tokens: int = 0
    cache_read_input_tokens: int = 0


@dataclass(frozen=True)
class Reply(Generic[T]):
    """A reply, whether or not it is complete. Places in its value are JSON pointers."""

    text: str
    """What the model wrote, even if that was cut."""
    stop_reason: str | None
    """As in the Messages API. It is `None` for a text of `map` that never reached the model."""
    error: errors.MoldeError | None
    """What `value` raises, if anything."""
    tool_calls: list[ToolCall] = field(repr=False)
    """The calls to run. A turn that was cut has none."""
    confidence: dict[str, Confidence] = field(repr=False)
    sources: dict[str, Source] = field(repr=False)
    overruled: list[str] = field(repr=False)
    """The values that are the schema's doing, and not the model's."""
    finished: Finished | None = field(repr=False)
    usage: Usage = field(repr=False)
    message: dict[str, Any] = field(repr=False)
    """The reply as the next entry of the conversation."""
    has_valid_value: bool = field(repr=False)
    _value: T | None = field(repr=False)

    @property
    def value(self) -> T:
        """The value, if all of it is the model's own. Otherwise it raises `error`."""
        if self.error:
            raise self.error
        return cast(T, self._value)

    @property
    def valid_value(self) -> T:
        """As `value`, but it also takes one that was overruled, or finished within its budget."""
        return cast(T, self._value) if self.has_valid_value else self.value


def read_reply(data: str, task: Task) -> Reply[Any]:
    wire = json.loads(data)
    text, value, has_value = wire.get("text", ""), None, wire.get("has_value", False)
    error = wire["fault"] and getattr(errors, wire["fault"][0])(wire["fault"][1])
    read: Callable[[str], Any] = task.output.read if task.output else str
    calls = []
    try:
        value = read(text) if has_value else None
        calls = [
            ToolCall(id, name, task.inputs[name].read(input))
            for id, name, input in wire.get("calls", [])
        ]
    except ValidationError as cause:
        error, has_value = errors.InvalidValue(str(cause)), False
        error.__cause__ = cause
    usage = wire.get("usage", {})
    usage.pop("cache_creation_input_tokens", None)
    reply = Reply(
        text=text,
        stop_reason=wire.get("stop_reason"),
        error=error,
        tool_calls=calls,
        confidence={it["pointer"]: _confidence(it) for it in wire.get("confidence", [])},
        sources={it.pop("pointer"): Source(**it) for it in wire.get("sources", [])},
        overruled=wire.get("overruled", []),
        finished=Finished(**wire["finished"]) if "finished" in wire else None,
        usage=Usage(**usage),
        message={"role": "assistant", "content": wire.get("content", [])},
        has_valid_value=has_value,
        _value=value,
    )
    if isinstance(error, errors.NoValue):
        error.reply = reply
    # A call that its tool's type refuses must not pass for a turn with no calls.
    if wire.get("calls") and not calls:
        raise error
    return reply


def _confidence(leaf: dict[str, Any]) -> Confidence:
    options = [(option["value"], option["probability"]) for option in leaf.get("options", [])]
    return Confidence(leaf["probability"], leaf["removed"], options)

"""Tools with typed inputs, and the model's calls of them."""

from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Tool:
    """A strict tool. `input` is a Pydantic model, a dataclass, a `TypedDict` or a schema."""

    name: str
    input: Any
    description: str | None = None
    """The default is the input's docstring."""


@dataclass(frozen=True)
class ToolCall:
    """A complete call, whose `input` has the tool's type."""

    id: str
    name: str
    input: Any

    def result(self, content: str, *, is_error: bool = False) -> dict[str, Any]:
        """The block that answers this call, for the content of the user's next message."""
        answer = {"content": content, "is_error": is_error}
        return {"type": "tool_result", "tool_use_id": self.id, **answer}

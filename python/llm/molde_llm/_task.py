"""Turns a call's arguments into a Messages request, and keeps the types for its reply."""

import json
import warnings
from collections.abc import Mapping, Sequence
from typing import Any

from . import _native
from ._shape import Shape, shape_of
from ._tools import Tool
from .errors import RequestError, SchemaWarning

Messages = Sequence[Mapping[str, Any]]

_MAX_TOKENS = 1024


class Task:
    """All of a request but the text that it is asked about."""

    def __init__(self, output: object, options: Mapping[str, Any], messages: Messages = ()) -> None:
        body = {"max_tokens": _MAX_TOKENS, "messages": list(messages), **options}
        self.prompt: str = body.pop("prompt", "{text}")
        if messages and "prompt" in options:
            raise RequestError("prompt: it frames a text, and cannot be used with messages")
        fit = body.pop("fit", None)
        self.output = None if output is None else shape_of(output)
        if self.output:
            format = {"type": "json_schema", "schema": self.output.schema}
            body["output_config"] = {"format": format}
        self.inputs: dict[str, Shape] = {}
        body["tools"] = [self._declare(tool) for tool in body.get("tools", ())]
        if (choice := body.get("tool_choice")) in ("auto", "any", "none"):
            body["tool_choice"] = {"type": choice}
        elif choice is not None:
            body["tool_choice"] = {"type": "tool", "name": choice}

        self.body = body
        self.native = _native.Task(json.dumps(body), self.prompt, fit and fit._learnt)
        for warning in self.native.warnings:
            warnings.warn(warning, SchemaWarning, stacklevel=2)

    def _declare(self, given: Tool | type) -> dict[str, Any]:
        tool = given if isinstance(given, Tool) else Tool(given.__name__, given)
        shape = self.inputs[tool.name] = shape_of(tool.input)
        schema = dict(shape.schema)
        description = tool.description or schema.pop("description", None)
        return {
            "name": tool.name,
            "description": description,
            "input_schema": schema,
            "strict": True,
        }
